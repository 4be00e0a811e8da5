package dev.berth.agent.checkpoint;

import dev.berth.api.DisruptionCause;
import dev.berth.api.PodRequests;
import dev.berth.request.CheckpointSignal;
import java.time.Duration;
import java.util.Optional;

/**
 * What checkpoints and the watchdog need to know of a pod.
 *
 * @param signal empty if the pod named none, and is therefore never signalled
 * @param trackedByJob the pod has the Job controller's finalizer, so a Job would count its exit
 * @param restarts how often its GPU containers have restarted, in all
 */
public record PodState(
        Optional<CheckpointSignal> signal,
        Duration grace,
        PodRequests requests,
        boolean trackedByJob,
        int restarts,
        boolean deleting,
        Phase phase) {
    public enum Phase {
        /** The pod is pending or running. */
        ACTIVE,
        SUCCEEDED,
        FAILED,
        /** The pod left the API server before it had succeeded or failed. Its processes may still run. */
        REMOVED
    }

    public boolean isActive() {
        return phase == Phase.ACTIVE;
    }

    public boolean isLeaving() {
        return deleting || requests.eviction().isPresent();
    }

    public boolean isEvictedFor(DisruptionCause cause) {
        return requests.eviction().filter(eviction -> eviction.cause() == cause).isPresent();
    }

    /** The state of this pod once the API server no longer has it. */
    public PodState removed() {
        return new PodState(signal, grace, requests, false, restarts, true, isActive() ? Phase.REMOVED : phase);
    }
}
