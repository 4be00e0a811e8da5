package dev.berth.api;

import static java.util.Objects.requireNonNull;

import com.fasterxml.jackson.annotation.JsonIgnoreProperties;

/**
 * The request, stored on a pod, that the pod checkpoint and keep running. It stays until the agent reports that the
 * pod has continued, because an exit before then means unfinished work.
 *
 * @param id never reused; the agent sends one signal for each ID
 * @param detail a sentence for people
 * @param deadline when the wait for the checkpoint ends, in epoch milliseconds
 * @param closed the agent must not send the signal if it has not yet done so
 * @param jobFinalizerRemoved the pod's Job was kept from counting its exit
 * @param restarts how often the pod's GPU containers had restarted when this was written
 */
@JsonIgnoreProperties(ignoreUnknown = true)
public record CheckpointRequest(
        String id,
        DisruptionCause cause,
        String detail,
        long deadline,
        boolean closed,
        boolean jobFinalizerRemoved,
        int restarts) {
    public CheckpointRequest {
        requireNonNull(id);
        requireNonNull(cause);
        requireNonNull(detail);
    }

    public CheckpointRequest close() {
        return new CheckpointRequest(id, cause, detail, deadline, true, jobFinalizerRemoved, restarts);
    }
}
