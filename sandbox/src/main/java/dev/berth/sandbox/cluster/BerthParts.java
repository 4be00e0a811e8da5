package dev.berth.sandbox.cluster;

import com.fasterxml.jackson.databind.JsonNode;
import dev.berth.sandbox.home.Disk;
import dev.berth.sandbox.home.JsonFiles;
import dev.berth.sandbox.home.NodeDir;
import dev.berth.sandbox.home.SandboxDir;
import dev.berth.sandbox.home.SandboxSpec;
import dev.berth.sandbox.process.Daemon;
import io.fabric8.kubernetes.api.model.authentication.TokenRequestBuilder;
import io.fabric8.kubernetes.client.KubernetesClient;
import java.io.IOException;
import java.nio.file.Path;
import java.time.Duration;
import java.util.ArrayList;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import java.util.Set;
import java.util.stream.IntStream;
import org.jspecify.annotations.Nullable;

/** Installs Berth, and runs the operator and the agents under their own service accounts. */
public final class BerthParts {
    public static final String NAMESPACE = "berth-system";
    private static final Set<String> STARTING =
            Set.of("cap_check", "freeze_check", "plugin_not_registered", "no_cdi_device");
    private static final Duration TOKEN_LIFE = Duration.ofDays(365);

    private final UpRequest request;
    private final SandboxDir dir;
    private final Startup startup;
    private final KubernetesClient client;
    private final Kubeconfig kubeconfig;
    private final Kubectl kubectl;

    BerthParts(UpRequest request, Startup startup, KubernetesClient client, Kubeconfig kubeconfig) {
        this.request = request;
        this.dir = request.dir();
        this.startup = startup;
        this.client = client;
        this.kubeconfig = kubeconfig;
        this.kubectl = new Kubectl(dir);
    }

    /** The process that holds the node's agent. */
    public static Daemon agent(SandboxDir dir, SandboxSpec shape, String node) {
        return new Daemon(dir, shape.agents() == SandboxSpec.Agents.LIGHT ? "agents" : "agent-" + node);
    }

    public static Path agentKubeconfig(SandboxDir dir, String node) {
        return dir.secrets().resolve("agent-" + node + ".kubeconfig");
    }

    void installCrds() throws IOException {
        kubectl.apply(Manifests.asList(Manifests.read(request.install().crds())));
        startup.waitFor(
                "the CRDs to be served",
                new Daemon(dir, "apiserver"),
                () -> kubectl.resolves("gw,gq,gpunodes,powerpolicies,gpunodehistories,clustergpuusages,gpuusages"));
    }

    void startOperator() throws IOException {
        List<JsonNode> manifests = Manifests.read(request.install().deploy());
        Daemon operator = new Daemon(dir, "operator");
        AdmissionProbe admission = new AdmissionProbe(client);
        startup.onFreePort(operator, port -> {
            kubectl.apply(Manifests.asList(Manifests.onLoopback(manifests, port)));
            Path config = kubeconfig.write(
                    dir.secrets().resolve("operator.kubeconfig"), "operator", token("berth-operator", null));
            List<String> command = new ArrayList<>(List.of(
                    request.install().program("berth-operator"),
                    "--webhook-address",
                    "127.0.0.1",
                    "--webhook-port",
                    String.valueOf(port),
                    "--webhook-host",
                    "127.0.0.1"));
            if (request.operatorArgs().stream().noneMatch(argument -> argument.startsWith("--agent-image"))) {
                command.add("--agent-image=example.invalid/berth-agent");
            }
            command.addAll(request.operatorArgs());
            startup.start(operator.define(command, Map.of("KUBECONFIG", config.toString()), dir.root(), port));
            startup.waitFor(
                    "the webhook to gate a pod", operator, () -> operator.isListening() && admission.webhookGates());
        });
    }

    /** As in a cluster, the DaemonSet says whether the agents are to serve DRA. */
    private boolean daemonSetUsesDra() {
        var daemonSet = client.apps().daemonSets().inNamespace(NAMESPACE).withName("berth-agent");
        startup.waitFor("the agents' DaemonSet", new Daemon(dir, "operator"), () -> daemonSet.get() != null);
        return daemonSet.require().getSpec().getTemplate().getSpec().getContainers().getFirst().getEnv().stream()
                .anyMatch(variable -> variable.getName().equals("BERTH_DRA"));
    }

    /** The GPU Operator writes a spec of this kind, whose only device is all of the node's GPUs. */
    private void layManagementSpec(NodeDir node) {
        List<Map<String, String>> files = IntStream.range(0, request.shape().gpus())
                .mapToObj(index -> Map.of("path", "/dev/nvidia" + index))
                .toList();
        Map<String, Object> all = Map.of("name", "all", "containerEdits", Map.of("deviceNodes", files));
        Disk.write(
                Disk.folder(node.cdi()).resolve("management.json"),
                JsonFiles.format(
                        Map.of("cdiVersion", "0.5.0", "kind", "management.nvidia.com/gpu", "devices", List.of(all))));
    }

    void startAgents() throws IOException {
        boolean dra = daemonSetUsesDra();
        for (NodeDir node : dir.nodes()) {
            Path config =
                    kubeconfig.write(agentKubeconfig(dir, node.name()), "agent", token("berth-agent", node.name()));
            if (request.shape().agents() == SandboxSpec.Agents.ONE_PER_PROCESS) {
                List<String> command = new ArrayList<>(List.of(
                        request.install().program("berth-agent"),
                        "run",
                        "--node",
                        node.name(),
                        "--proc-root",
                        node.proc().toString(),
                        "--sys-root",
                        node.sys().toString(),
                        "--kubelet-root",
                        node.kubelet().toString(),
                        "--state-dir",
                        node.state().toString(),
                        "--host-root",
                        node.host().toString(),
                        "--dra=" + dra,
                        // A socket's path has at most 107 bytes, and the sandbox mounts nothing.
                        "--plugin-dir="
                                + dir.root().relativize(node.pluginSocket().resolveSibling("")),
                        "--pod-folder-mib=0"));
                layManagementSpec(node);
                command.addAll(request.agentArgs());
                Map<String, String> variables = Map.of(
                        "KUBECONFIG",
                        config.toString(),
                        "LD_LIBRARY_PATH",
                        request.install().simLib().toString(),
                        "BERTH_SIM_NODE",
                        node.hardware().toString());
                startup.start(agent(dir, request.shape(), node.name()).define(command, variables, dir.root(), null));
            }
        }
        if (request.shape().agents() == SandboxSpec.Agents.LIGHT) {
            List<String> command = List.of(
                    request.install().program("berth-sandbox"),
                    "agents",
                    "--dir",
                    dir.root().toString());
            startup.start(new Daemon(dir, "agents").define(command, Map.of(), dir.root(), null));
        }
    }

    void waitUntilReady() {
        AdmissionProbe admission = new AdmissionProbe(client);
        admission.addCanary();
        for (String node : request.shape().nodeNames()) {
            startup.waitFor(
                    "the operator to create GpuNode " + node,
                    new Daemon(dir, "operator"),
                    () -> gpuNode(node).isPresent());
            startup.waitFor(
                    "GpuNode " + node + " to be Ready",
                    agent(dir, request.shape(), node),
                    () -> gpuNode(node).filter(BerthParts::isReady).isPresent());
        }
        startup.waitFor("the admission policies", new Daemon(dir, "apiserver"), admission::policiesAct);
        admission.removeCanary();
    }

    private Optional<JsonNode> gpuNode(String name) {
        return Optional.ofNullable(client.raw("/apis/berth.dev/v1/gpunodes/" + name))
                .map(text -> JsonFiles.parse(text, JsonNode.class));
    }

    private static boolean isReady(JsonNode gpuNode) {
        boolean starting = gpuNode.at("/status/gpus")
                .valueStream()
                .anyMatch(gpu -> STARTING.contains(gpu.path("reason").asText()));
        return !starting
                && gpuNode.at("/status/conditions")
                        .valueStream()
                        .anyMatch(condition -> condition.path("type").asText().equals("Ready")
                                && condition.path("status").asText().equals("True"));
    }

    /** A token bound to a node carries the node's name, as a pod's does, for the policies to check. */
    private String token(String account, @Nullable String node) {
        var spec = new TokenRequestBuilder().withNewSpec().withExpirationSeconds(TOKEN_LIFE.toSeconds());
        if (node != null) {
            spec.withNewBoundObjectRef("v1", "Node", node, null);
        }
        return client.serviceAccounts()
                .inNamespace(NAMESPACE)
                .withName(account)
                .tokenRequest(spec.endSpec().build())
                .getStatus()
                .getToken();
    }
}
