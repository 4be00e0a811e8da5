package dev.berth.operator.placement;

import dev.berth.api.PodRef;
import dev.berth.operator.placement.filter.NodeRule;
import dev.berth.operator.placement.filter.PodNeeds;
import java.util.List;
import java.util.Map;
import java.util.Optional;

/**
 * A workload that waits for a grant.
 *
 * @param key identifies the workload, and stays the same from one of its pods to the next
 * @param pod its latest pod
 * @param preemptible once it runs, it could be preempted without regard to any disruption budget
 * @param mayStart false while it has no pod, or its previous pod is still leaving. Memory is still kept for it
 * @param avoided the nodes that it must not try for now, each with the reason
 * @param gang present if several pods must start together. The fields that describe a pod are then those of its first member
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
        Map<String, String> avoided,
        Optional<PendingGang> gang) {

    /** The pods that must start together, each as a workload of its own. */
    public List<PendingWorkload> members() {
        return gang.map(PendingGang::members).orElseGet(() -> List.of(this));
    }

    /** Makes one workload of a gang's members. They all get its place in the queue and its rank. */
    public static PendingWorkload ofGang(QueueOrder order, PreemptionRank rank, PendingGang gang) {
        boolean mayPreempt = gang.members().stream().allMatch(PendingWorkload::mayPreempt);
        boolean preemptible = gang.members().stream().allMatch(PendingWorkload::preemptible);
        boolean mayStart = gang.members().stream().allMatch(PendingWorkload::mayStart);
        List<PendingWorkload> members = gang.members().stream()
                .map(each -> new PendingWorkload(
                        each.key,
                        each.pod,
                        order,
                        rank,
                        each.requirement,
                        each.needs,
                        mayPreempt,
                        preemptible,
                        mayStart,
                        each.avoided,
                        Optional.empty()))
                .toList();
        PendingWorkload first = members.getFirst();
        return new PendingWorkload(
                order.uid(),
                first.pod,
                order,
                rank,
                first.requirement,
                first.needs,
                mayPreempt,
                preemptible,
                mayStart,
                first.avoided,
                Optional.of(new PendingGang(members, gang.topology(), gang.nodes())));
    }

    /** This pod as one beyond its gang's minimum. It takes only what its queue's guarantee covers, so two gangs cannot take turns at growing. */
    public PendingWorkload asExtra() {
        return new PendingWorkload(
                key,
                pod,
                new QueueOrder(order.priority(), true, order.queuedAt(), key),
                rank,
                requirement,
                needs,
                mayPreempt,
                preemptible,
                mayStart,
                avoided,
                gang);
    }

    public boolean mayPreempt(Allocation allocation) {
        return mayPreempt
                && allocation.state().preemptible()
                && (allocation.isIdle() || (!order.extra() && rank.outranks(allocation.rank())));
    }

    public PendingWorkload restrictedTo(NodeRule rule) {
        PodNeeds narrower = new PodNeeds(needs.info(), needs.constraints().and(rule), needs.volumes());
        return new PendingWorkload(
                key, pod, order, rank, requirement, narrower, mayPreempt, preemptible, mayStart, avoided, gang);
    }

    public RequestShape shape() {
        return RequestShape.of(requirement, needs.info().requests());
    }

    public PendingWorkload withoutPod() {
        return new PendingWorkload(
                key, pod, order, rank, requirement, needs, mayPreempt, preemptible, false, avoided, gang);
    }

    public PendingWorkload withRank(PreemptionRank other) {
        return new PendingWorkload(
                key, pod, order, other, requirement, needs, mayPreempt, preemptible, mayStart, avoided, gang);
    }
}
