package dev.berth.operator.placement;

import dev.berth.operator.placement.share.QueueConfig;

/**
 * All that decides whether one workload may preempt another.
 *
 * @param priority the priority in force, which a tenant may have typed
 * @param classPriority the value of its PriorityClass, which only an administrator can create
 * @param preemptsOtherNamespaces an administrator has let its priority count against other namespaces
 * @param yieldsOnlyToClass it is adopted, and neither it nor its Namespace has opted in to preemption
 * @param queue the name of its queue
 * @param reclaimable it may be evicted for another queue
 */
public record PreemptionRank(
        String namespace,
        int priority,
        int classPriority,
        boolean preemptsOtherNamespaces,
        boolean yieldsOnlyToClass,
        String queue,
        boolean reclaimable) {

    /** The rank of a workload that has only a priority, which counts inside its namespace. */
    public static PreemptionRank inNamespace(String namespace, int priority) {
        return new PreemptionRank(namespace, priority, 0, false, false, QueueConfig.IMPLICIT, true);
    }

    /** This rank with a priority that outranks nobody. */
    public PreemptionRank lowest() {
        return new PreemptionRank(namespace, Integer.MIN_VALUE, 0, false, yieldsOnlyToClass, queue, reclaimable);
    }

    public PreemptionRank withReclaimable(boolean value) {
        return new PreemptionRank(
                namespace, priority, classPriority, preemptsOtherNamespaces, yieldsOnlyToClass, queue, value);
    }

    public PreemptionRank inQueue(String name) {
        return new PreemptionRank(
                namespace, priority, classPriority, preemptsOtherNamespaces, yieldsOnlyToClass, name, reclaimable);
    }

    /**
     * Whether this workload may take what the other holds or is nominated for. That always needs a higher priority.
     * Otherwise the victim would be ahead in the queue, and would take its memory back. For the same reason a priority
     * counts only inside a queue.
     */
    public boolean outranks(PreemptionRank other) {
        return priority > other.priority
                && queue.equals(other.queue)
                && (hasHigherClassThan(other) || (!other.yieldsOnlyToClass && priorityCountsAgainst(other)));
    }

    /** This rank if its priority alone were enough against everybody. */
    public PreemptionRank unrestricted() {
        return new PreemptionRank(namespace, priority, Integer.MAX_VALUE, true, yieldsOnlyToClass, queue, reclaimable);
    }

    /** The class must be high enough by itself, so that a typed priority adds nothing to it. */
    private boolean hasHigherClassThan(PreemptionRank other) {
        return classPriority > Math.max(other.classPriority, other.priority);
    }

    private boolean priorityCountsAgainst(PreemptionRank other) {
        return preemptsOtherNamespaces || namespace.equals(other.namespace) || !queue.equals(QueueConfig.IMPLICIT);
    }
}
