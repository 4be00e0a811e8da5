package dev.berth.agent.checkpoint.exit;

/**
 * How a pod's end began: its first version that had ended or was being deleted. Later versions cannot tell whether the
 * pod ended by itself, because a pod that is deleted while it runs also succeeds or fails.
 *
 * @param observedRunning the watch delivered an earlier version, in which the pod was neither
 */
public record PodEnd(Kind kind, boolean observedRunning) {
    public enum Kind {
        /** It succeeded or failed before anybody deleted it. */
        COMPLETED,
        /** It was deleted while it ran, or Kubernetes marked it as a target of disruption. */
        STOPPED,
        /** The watch missed the versions that would tell. */
        UNKNOWN
    }
}
