package dev.berth.api;

import static java.util.Objects.requireNonNull;

import com.fasterxml.jackson.annotation.JsonIgnoreProperties;

/**
 * The request, stored on a pod, that the pod checkpoint and then leave.
 *
 * @param id never reused; the agent sends one signal for each ID
 * @param detail a sentence for people, such as who preempted the pod
 * @param deadline when the wait for the checkpoint ends, in epoch milliseconds
 * @param jobFinalizerRemoved the pod's Job was kept from counting its exit
 */
@JsonIgnoreProperties(ignoreUnknown = true)
public record EvictionRequest(
        String id, DisruptionCause cause, String detail, long deadline, boolean jobFinalizerRemoved) {
    public EvictionRequest {
        requireNonNull(id);
        requireNonNull(cause);
        requireNonNull(detail);
    }

    /** A signal cannot be called back, so a cancelled eviction stays on the pod as a closed checkpoint request. */
    public CheckpointRequest cancel(int restarts) {
        return new CheckpointRequest(id, cause, detail, deadline, true, jobFinalizerRemoved, restarts);
    }
}
