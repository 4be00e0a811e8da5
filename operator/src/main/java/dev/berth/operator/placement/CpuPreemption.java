package dev.berth.operator.placement;

import dev.berth.operator.placement.filter.AssignedPod;
import dev.berth.operator.placement.filter.NodeFilter;
import dev.berth.operator.placement.filter.NodeOccupancy;
import java.util.Comparator;
import java.util.List;
import java.util.Optional;
import java.util.Set;
import java.util.function.Predicate;
import java.util.stream.Collectors;

/**
 * Foresees the preemption of pods that are not Berth's, for their CPU, memory or anything else but GPUs. kube-scheduler
 * carries it out by PriorityClass once the workload's pod is pinned.
 */
record CpuPreemption(PendingWorkload workload, NodeOccupancy occupancy, NodeFilter filter) {
    /** The lowest top priority, then the fewest pods. */
    static final Comparator<List<AssignedPod>> CHEAPEST = Comparator.<List<AssignedPod>>comparingInt(victims ->
                    victims.stream().mapToInt(AssignedPod::priority).max().orElse(Integer.MIN_VALUE))
            .thenComparingInt(List::size);

    /** A quick test that rules out most workloads. */
    static boolean isPossible(PendingWorkload workload, NodeOccupancy occupancy) {
        return workload.mayPreempt() && occupancy.hasPodBelow(workload.needs().info());
    }

    /**
     * Empty if preemption cannot make room, or if kube-scheduler would choose one of Berth's pods. It knows nothing of
     * their rules and checkpoints, so Berth either preempts such a pod first or does not use the node.
     */
    Optional<List<AssignedPod>> victims(NodeInfo node, Predicate<String> absent) {
        if (!isPossible(workload, occupancy)) {
            return Optional.empty();
        }
        Set<String> granted = node.allocations().stream().map(Allocation::id).collect(Collectors.toSet());
        return filter.victims(node.facts(), absent, granted::contains)
                .filter(victims -> victims.stream().map(AssignedPod::id).noneMatch(granted::contains));
    }
}
