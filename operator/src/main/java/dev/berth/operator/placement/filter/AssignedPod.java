package dev.berth.operator.placement.filter;

/**
 * A pod that is on a node or on its way there.
 *
 * @param id the grant's ID if it has one, else the pod's UID
 */
public record AssignedPod(String id, String node, PodInfo info, boolean terminating) {
    /** The value of its PriorityClass. */
    public int priority() {
        return info.importance().priority();
    }
}
