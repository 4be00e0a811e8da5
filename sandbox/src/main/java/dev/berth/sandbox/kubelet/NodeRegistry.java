package dev.berth.sandbox.kubelet;

import dev.berth.sandbox.hardware.KernelFiles;
import dev.berth.sandbox.home.NodeDir;
import dev.berth.sandbox.home.SandboxDir;
import dev.berth.sandbox.home.SandboxSpec;
import io.fabric8.kubernetes.api.model.Node;
import io.fabric8.kubernetes.api.model.NodeBuilder;
import io.fabric8.kubernetes.api.model.NodeCondition;
import io.fabric8.kubernetes.api.model.NodeConditionBuilder;
import io.fabric8.kubernetes.api.model.Quantity;
import io.fabric8.kubernetes.api.model.coordination.v1.LeaseBuilder;
import io.fabric8.kubernetes.client.KubernetesClient;
import java.time.Instant;
import java.time.ZoneOffset;
import java.time.ZonedDateTime;
import java.time.temporal.ChronoUnit;
import java.util.List;
import java.util.Map;
import java.util.Set;
import java.util.stream.Stream;

/** The Node objects, and their heartbeats. A Node that somebody deletes stays deleted. */
public final class NodeRegistry {
    private static final String LEASES = "kube-node-lease";
    private static final Map<String, Quantity> RESOURCES = Map.of(
            "cpu", new Quantity(String.valueOf(KernelFiles.CPUS)),
            "memory", new Quantity("256Gi"),
            "ephemeral-storage", new Quantity("1Ti"),
            "pods", new Quantity("1000"));

    private NodeRegistry() {}

    public static void register(KubernetesClient client, SandboxDir dir) {
        List<NodeDir> nodes = dir.nodes();
        SandboxSpec shape = dir.shape();
        String version = client.getKubernetesVersion().getGitVersion();
        String architecture = System.getProperty("os.arch").replace("aarch64", "arm64");
        for (NodeDir node : nodes) {
            client.resource(new NodeBuilder()
                            .withNewMetadata()
                            .withName(node.name())
                            .addToLabels("kubernetes.io/hostname", node.name())
                            .addToLabels("kubernetes.io/os", "linux")
                            .addToLabels("kubernetes.io/arch", architecture)
                            .addToLabels("nvidia.com/gpu.present", "true")
                            .endMetadata()
                            .withNewStatus()
                            .withCapacity(RESOURCES)
                            .withAllocatable(RESOURCES)
                            .withConditions(healthy())
                            .addNewAddress("127.0.0.1", "InternalIP")
                            .withNewNodeInfo()
                            .withKubeletVersion(version)
                            // The agents of a light sandbox have no DRA plugin, so its nodes have a runtime without
                            // CDI.
                            .withContainerRuntimeVersion(
                                    shape.agents() == SandboxSpec.Agents.LIGHT
                                            ? "containerd://1.7.24"
                                            : "containerd://2.1.4")
                            .withOperatingSystem("linux")
                            .withArchitecture(architecture)
                            .withBootID(new KernelFiles(node).bootId())
                            .endNodeInfo()
                            .endStatus()
                            .build())
                    .create();
        }
    }

    public static boolean haveBeaten(KubernetesClient client, int nodes) {
        return client.leases().inNamespace(LEASES).list().getItems().size() >= nodes;
    }

    static void beat(KubernetesClient client, Set<String> names) {
        for (Node node : client.nodes().list().getItems()) {
            String name = node.getMetadata().getName();
            if (!names.contains(name)) {
                continue;
            }
            client.resource(new LeaseBuilder()
                            .withNewMetadata()
                            .withName(name)
                            .withNamespace(LEASES)
                            .endMetadata()
                            .withNewSpec()
                            .withHolderIdentity(name)
                            .withLeaseDurationSeconds(40)
                            .withRenewTime(ZonedDateTime.now(ZoneOffset.UTC))
                            .endSpec()
                            .build())
                    .forceConflicts()
                    .serverSideApply();
            // Unknown is the controller's verdict on missed heartbeats. False is somebody's experiment, and stays.
            if (node.getStatus().getConditions().stream()
                    .anyMatch(condition -> "NodeStatusUnknown".equals(condition.getReason()))) {
                node.getStatus().setConditions(healthy());
                client.resource(node).updateStatus();
            }
        }
    }

    private static List<NodeCondition> healthy() {
        String now = Instant.now().truncatedTo(ChronoUnit.SECONDS).toString();
        return Stream.of("MemoryPressure", "DiskPressure", "PIDPressure", "Ready")
                .map(type -> new NodeConditionBuilder()
                        .withType(type)
                        .withStatus(type.equals("Ready") ? "True" : "False")
                        .withReason(type.equals("Ready") ? "KubeletReady" : "KubeletHasNo" + type)
                        .withLastHeartbeatTime(now)
                        .withLastTransitionTime(now)
                        .build())
                .toList();
    }
}
