package dev.berth.api;

import static java.util.Objects.requireNonNull;

import com.fasterxml.jackson.annotation.JsonIgnoreProperties;
import com.fasterxml.jackson.core.JsonProcessingException;
import com.fasterxml.jackson.databind.ObjectMapper;
import java.util.Map;
import java.util.Optional;

/**
 * The record, on a pod, that it is being asked to step aside. The agent sends the checkpoint signal because it sees
 * this record, so no signal can come before it.
 *
 * @param id never reused; the agent signals once for each
 * @param detail a sentence for people, such as who displaced the pod
 * @param deadline when the wait for the checkpoint ends, in epoch milliseconds
 * @param cancelled the room is no longer needed. The record stays until the deadline, because a pod that has had the
 *     signal may still exit on it, and that exit must not be taken for success
 * @param jobFinalizerRemoved the Job's tracking finalizer was taken off, and goes back on if the pod is spared
 */
@JsonIgnoreProperties(ignoreUnknown = true)
public record Displacement(
        String id,
        DisruptionCause cause,
        String detail,
        long deadline,
        boolean cancelled,
        boolean jobFinalizerRemoved) {
    private static final ObjectMapper JSON = new ObjectMapper();

    public Displacement {
        requireNonNull(id);
        requireNonNull(cause);
        requireNonNull(detail);
    }

    /** Empty unless the pod carries a well-formed record. */
    public static Optional<Displacement> read(Map<String, String> annotations) {
        return PodMark.DISPLACEMENT.in(annotations).flatMap(json -> {
            try {
                return Optional.ofNullable(JSON.readValue(json, Displacement.class));
            } catch (JsonProcessingException e) {
                return Optional.empty();
            }
        });
    }

    public String toJson() {
        return JSON.valueToTree(this).toString();
    }

    public Displacement cancel() {
        return new Displacement(id, cause, detail, deadline, true, jobFinalizerRemoved);
    }
}
