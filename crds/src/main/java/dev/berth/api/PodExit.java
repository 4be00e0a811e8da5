package dev.berth.api;

import com.fasterxml.jackson.annotation.JsonCreator;
import com.fasterxml.jackson.annotation.JsonIgnoreProperties;
import com.fasterxml.jackson.annotation.JsonInclude;
import com.fasterxml.jackson.annotation.JsonPropertyDescription;
import io.fabric8.generator.annotation.Required;
import org.jspecify.annotations.Nullable;

/** What the agent saw of a pod's end. It outlives the pod, so that deleting a finished pod does not repeat its work. */
@JsonInclude(JsonInclude.Include.NON_NULL)
@JsonIgnoreProperties(ignoreUnknown = true)
public record PodExit(
        @Required @JsonPropertyDescription("The pod.") String podUid,

        @Required
        @JsonPropertyDescription("Succeeded or Failed: the pod ended by itself. Interrupted: its work is unfinished.")
        Result result,

        @JsonPropertyDescription("What interrupted it.") @Nullable
        DisruptionCause cause,

        @JsonPropertyDescription("The same, in a sentence.") @Nullable
        String detail,

        @JsonPropertyDescription("When its grant was released. The record is dropped 15 minutes later.") @Nullable
        String releasedAt) {
    public enum Result {
        Succeeded,
        Failed,
        Interrupted;

        @JsonCreator
        static Result read(String name) {
            return StoredEnums.read(name, Interrupted);
        }
    }
}
