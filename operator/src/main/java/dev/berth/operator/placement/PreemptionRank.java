package dev.berth.operator.placement;

/**
 * All that decides whether one workload may preempt another.
 *
 * @param priority the priority in force, which a tenant may have typed
 * @param classPriority the value of its PriorityClass, which only an administrator can create
 * @param preemptsOtherNamespaces an administrator has let its priority count against other namespaces
 * @param yieldsOnlyToClass it is adopted, and neither it nor its Namespace has opted in to preemption
 */
public record PreemptionRank(
        String namespace, int priority, int classPriority, boolean preemptsOtherNamespaces, boolean yieldsOnlyToClass) {
    /** The rank of a workload that has only a priority, which counts inside its namespace. */
    public static PreemptionRank inNamespace(String namespace, int priority) {
        return new PreemptionRank(namespace, priority, 0, false, false);
    }

    /**
     * Whether this workload may take what the other holds or is nominated for. That always needs a higher priority.
     * Otherwise the victim would be ahead in the queue, and would take its memory back.
     */
    public boolean outranks(PreemptionRank other) {
        return priority > other.priority
                && (hasHigherClassThan(other) || (!other.yieldsOnlyToClass && priorityCountsAgainst(other)));
    }

    /** This rank if its priority alone were enough against everybody. */
    public PreemptionRank unrestricted() {
        return new PreemptionRank(namespace, priority, Integer.MAX_VALUE, true, yieldsOnlyToClass);
    }

    /** The class must be high enough by itself, so that a typed priority adds nothing to it. */
    private boolean hasHigherClassThan(PreemptionRank other) {
        return classPriority > Math.max(other.classPriority, other.priority);
    }

    private boolean priorityCountsAgainst(PreemptionRank other) {
        return preemptsOtherNamespaces || namespace.equals(other.namespace);
    }
}
