package dev.berth.agent.app;

import static java.util.Objects.requireNonNullElse;

import dev.berth.agent.kube.AgentClient;
import dev.berth.api.GpuNode;
import dev.berth.api.PowerPolicySpec;
import dev.berth.kube.ApiException;
import dev.berth.kube.Clients;
import dev.berth.kube.Logging;
import dev.berth.kube.RestClient;
import io.fabric8.kubernetes.client.KubernetesClientException;
import io.fabric8.kubernetes.client.utils.KubernetesSerialization;
import java.util.LinkedHashMap;
import java.util.Map;
import java.util.TreeMap;

/** Prints, as YAML, the agent's own settings and the policy that governs its node. */
final class ConfigDump {
    private ConfigDump() {}

    static String of(AgentOptions options) {
        Map<String, Object> config = new LinkedHashMap<>();
        config.put("node", requireNonNullElse(options.node, ""));
        config.put("namespace", options.namespace);
        config.put("procRoot", options.procRoot.toString());
        config.put("sysRoot", options.sysRoot.toString());
        config.put("kubeletRoot", options.kubeletRoot.toString());
        config.put("stateDir", options.stateDir.toString());
        config.put("metrics", options.metricsPort == null ? "off" : options.metricsAddress + ":" + options.metricsPort);
        config.put("nvmlLibrary", options.nvmlLibrary());
        config.put("logs", Logging.fromEnvironment());
        config.putAll(options.node == null ? defaults("no node is named") : policyOf(options.node));
        return new KubernetesSerialization().asYaml(config);
    }

    private static Map<String, Object> policyOf(String node) {
        try (RestClient client = AgentClient.connect(Clients.configure("berth-agent"))) {
            GpuNode found =
                    client.find(GpuNode.PATH + "/" + node, GpuNode.class).orElse(null);
            if (found == null) {
                return defaults("there is no such GpuNode");
            }
            String name = found.getSpec().policyName();
            return name == null
                    ? defaults("no PowerPolicy matches")
                    : policy("PowerPolicy " + name, found.getSpec().policyOrDefaults());
        } catch (ApiException | KubernetesClientException e) {
            return Map.of("policyFrom", "unknown, because the GpuNode cannot be read: " + e.getMessage());
        }
    }

    private static Map<String, Object> defaults(String why) {
        return policy("the defaults, because " + why, PowerPolicySpec.DEFAULTS);
    }

    private static Map<String, Object> policy(String source, PowerPolicySpec policy) {
        return new TreeMap<>(Map.of("policyFrom", source, "policy", policy)).descendingMap();
    }
}
