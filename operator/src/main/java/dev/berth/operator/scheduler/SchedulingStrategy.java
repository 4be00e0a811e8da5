package dev.berth.operator.scheduler;

import dev.berth.operator.placement.PlacementPolicy;
import java.time.Duration;
import java.util.List;

/**
 * The scheduler's settings.
 *
 * @param backfillWindow how long anything that fits may pass a workload that does not
 * @param topologyLabels the node labels that group nodes by nearness, the widest first
 */
public record SchedulingStrategy(PlacementPolicy placement, Duration backfillWindow, List<String> topologyLabels) {
    /** The zone, the network levels of GKE and EKS, and NVIDIA's multi-node NVLink domain. */
    public static final List<String> DEFAULT_TOPOLOGY = List.of(
            "topology.kubernetes.io/zone",
            "cloud.google.com/gce-topology-block",
            "topology.k8s.aws/network-node-layer-1",
            "topology.k8s.aws/network-node-layer-2",
            "cloud.google.com/gce-topology-subblock",
            "topology.k8s.aws/network-node-layer-3",
            "nvidia.com/gpu.clique",
            "cloud.google.com/gce-topology-host");

    public SchedulingStrategy(PlacementPolicy placement, Duration backfillWindow) {
        this(placement, backfillWindow, DEFAULT_TOPOLOGY);
    }
}
