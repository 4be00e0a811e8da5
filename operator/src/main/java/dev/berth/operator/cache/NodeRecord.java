package dev.berth.operator.cache;

import dev.berth.api.Names;
import dev.berth.operator.placement.filter.NodeFacts;
import java.util.Map;
import java.util.Optional;
import java.util.Set;
import java.util.regex.Pattern;

/**
 * A Node.
 *
 * @param gpuCapacity the capacity of each GPU resource that it lists. A plugin that restarts zeroes only the allocatable amount
 * @param autoscalerAnnotations the annotations that tell an autoscaler to keep it, and Berth's list of those that it has set
 */
public record NodeRecord(
        String uid,
        NodeFacts facts,
        Map<String, Long> gpuCapacity,
        String kubeletVersion,
        String runtimeVersion,
        Map<String, String> autoscalerAnnotations) {
    private static final Pattern KUBELET_BEFORE_DRA = Pattern.compile("v1\\.([12]?\\d|3[0-3])\\..*");
    private static final String UPGRADE_STATE = "nvidia.com/gpu-driver-upgrade-state";
    private static final Set<String> UPGRADING =
            Set.of("pod-deletion-required", "drain-required", "pod-restart-required");

    /** Why the node's versions cannot be relied on for DRA. Before 2.0, containerd ignores CDI devices by default. */
    public Optional<String> draObstacle() {
        if (KUBELET_BEFORE_DRA.matcher(kubeletVersion).matches()) {
            return Optional.of("its kubelet is older than 1.34, so it cannot deliver a GPU by DRA");
        }
        return runtimeVersion.matches("containerd://v?([2-9]|\\d\\d)\\..*|cri-o://.*")
                ? Optional.empty()
                : Optional.of("its container runtime may ignore CDI devices; set gpu.injection=dra if it does not");
    }

    /**
     * Whether the GPU Operator wants the driver unused. Its upgrade controller says so in one label, and the driver's own
     * pod by pausing the other components.
     */
    public boolean isUpgradingDriver() {
        return UPGRADING.contains(facts.labels().getOrDefault(UPGRADE_STATE, ""))
                || facts.labels().entrySet().stream()
                        .anyMatch(label -> label.getKey().startsWith("nvidia.com/gpu.deploy.")
                                && label.getValue().endsWith("paused-for-driver-upgrade"));
    }

    /** An administrator has stated that the node is switched off, so nothing runs there any more. */
    public boolean isOutOfService() {
        return facts.taints().stream().anyMatch(taint -> taint.key().equals(Names.OUT_OF_SERVICE_TAINT));
    }
}
