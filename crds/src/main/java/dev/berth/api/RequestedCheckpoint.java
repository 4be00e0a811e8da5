package dev.berth.api;

import com.fasterxml.jackson.annotation.JsonCreator;
import com.fasterxml.jackson.annotation.JsonIgnoreProperties;
import com.fasterxml.jackson.annotation.JsonPropertyDescription;
import io.fabric8.generator.annotation.Required;
import java.util.Map;
import java.util.Optional;

/** A checkpoint that a person asked for, by an annotation on the GpuWorkload, and what came of it. */
@JsonIgnoreProperties(ignoreUnknown = true)
public record RequestedCheckpoint(
        @Required @JsonPropertyDescription("The annotation's value: the pod's UID, a slash, and a word that is new.")
        String id,

        @Required
        @JsonPropertyDescription(
                "Waiting; then Acknowledged or Exited if it is stored. NoHandler and NoProcess: no signal was sent. TimedOut: no answer within the grace. Interrupted: the pod had to go first.")
        Outcome outcome) {

    public static final String ANNOTATION = "berth.dev/checkpoint-request";

    public enum Outcome {
        Waiting,
        Acknowledged,
        Exited,
        NoHandler,
        NoProcess,
        TimedOut,
        Interrupted;

        @JsonCreator
        static Outcome read(String name) {
            return StoredEnums.read(name, Interrupted);
        }
    }

    /** It names the pod, so that a request which is left behind never reaches a later one. */
    public static String id(String podUid, String word) {
        return podUid + "/" + word;
    }

    /** The ID that a GpuWorkload's annotations ask for, if it is well formed. */
    public static Optional<String> askedIn(Map<String, String> annotations) {
        return Optional.ofNullable(annotations.get(ANNOTATION)).filter(id -> id.matches("[\\w-]{1,64}/[\\w-]{1,64}"));
    }
}
