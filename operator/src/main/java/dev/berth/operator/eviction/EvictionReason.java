package dev.berth.operator.eviction;

import dev.berth.api.DisruptionCause;

/**
 * Why the operator wants a pod to leave.
 *
 * @param detail a sentence for the pod's owner
 */
record EvictionReason(DisruptionCause cause, String detail) {
    static final EvictionReason EVICTION_API =
            new EvictionReason(DisruptionCause.Evicted, "Its eviction was requested.");
    static final EvictionReason IDLE =
            new EvictionReason(DisruptionCause.Idle, "It was idle past its time-out while other work waited.");
    static final EvictionReason DELETION = new EvictionReason(DisruptionCause.Deleted, "The pod is being deleted.");
}
