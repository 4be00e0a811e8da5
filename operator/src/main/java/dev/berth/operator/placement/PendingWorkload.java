package dev.berth.operator.placement;

import dev.berth.api.PodRef;
import dev.berth.operator.placement.filter.PodNeeds;
import java.util.Map;

/**
 * A workload that waits for a grant.
 *
 * @param key identifies the workload, and stays the same from one of its pods to the next
 * @param pod its latest pod
 * @param preemptible once it runs, it could be preempted without regard to any disruption budget
 * @param mayStart false while it has no pod, or its previous pod is still leaving. Memory is still kept for it
 * @param avoided the nodes that it must not try for now, each with the reason
 */
public record PendingWorkload(
        String key,
        PodRef pod,
        QueueOrder order,
        PreemptionRank rank,
        GpuRequirement requirement,
        PodNeeds needs,
        boolean mayPreempt,
        boolean preemptible,
        boolean mayStart,
        Map<String, String> avoided) {
    public boolean mayPreempt(Allocation allocation) {
        return mayPreempt && allocation.state().preemptible() && rank.outranks(allocation.rank());
    }

    public RequestShape shape() {
        return RequestShape.of(requirement, needs.info().requests());
    }

    public PendingWorkload withoutPod() {
        return new PendingWorkload(key, pod, order, rank, requirement, needs, mayPreempt, preemptible, false, avoided);
    }

    public PendingWorkload withRank(PreemptionRank other) {
        return new PendingWorkload(
                key, pod, order, other, requirement, needs, mayPreempt, preemptible, mayStart, avoided);
    }
}
