package dev.berth.operator.node;

import dev.berth.operator.cache.ClusterCache;
import dev.berth.operator.cache.NodeRecord;
import dev.berth.operator.placement.filter.Selector;
import io.fabric8.kubernetes.client.KubernetesClient;
import java.util.List;
import java.util.Optional;

/** Chooses how containers get their GPUs, for {@code gpu.injection=auto}. */
public final class InjectionChoice {
    /**
     * What the cluster offers.
     *
     * @param nodes the GPU nodes, or all nodes while there is none
     * @param settled what another operator has chosen, if this one must follow it
     */
    public record Cluster(
            boolean servesDra,
            Optional<GpuInjection.Mode> settled,
            boolean hasNvidiaRuntimeClass,
            List<NodeRecord> nodes) {}

    private InjectionChoice() {}

    public static GpuInjection choose(Cluster cluster, Optional<String> runtimeClass, Optional<String> cdiKind) {
        boolean dra = cluster.servesDra
                && cluster.settled
                        .map(GpuInjection.Mode.DRA::equals)
                        .orElseGet(() -> cluster.nodes.stream()
                                .allMatch(node -> node.draObstacle().isEmpty()));
        GpuInjection chosen = GpuInjection.of(
                dra ? GpuInjection.Mode.DRA : GpuInjection.Mode.CDI,
                runtimeClass.or(() -> Optional.of("").filter(_ -> !cluster.hasNvidiaRuntimeClass)),
                cdiKind);
        return new GpuInjection(chosen.mode(), chosen.runtimeClass(), chosen.cdiKind(), true);
    }

    /** Asks the API server, and takes the nodes from a cache that is full. */
    public static Cluster inspect(
            KubernetesClient client, ClusterCache cache, String namespace, Selector gpuNodes, String agentImage) {
        List<NodeRecord> all = List.copyOf(cache.nodes().records());
        List<NodeRecord> withGpus = all.stream()
                .filter(node -> gpuNodes.matches(node.facts().labels()))
                .toList();
        return new Cluster(
                client.raw("/apis/resource.k8s.io/v1") != null,
                Optional.ofNullable(client.apps()
                                .daemonSets()
                                .inNamespace(namespace)
                                .withName(AgentDaemonSet.NAME)
                                .get())
                        .flatMap(stored -> AgentDaemonSet.settledMode(stored, agentImage)),
                client.raw("/apis/node.k8s.io/v1/runtimeclasses/nvidia") != null,
                withGpus.isEmpty() ? all : withGpus);
    }
}
