package dev.berth.api;

import com.fasterxml.jackson.annotation.JsonCreator;
import com.fasterxml.jackson.annotation.JsonIgnoreProperties;
import com.fasterxml.jackson.annotation.JsonInclude;
import com.fasterxml.jackson.annotation.JsonPropertyDescription;
import io.fabric8.generator.annotation.Required;
import org.jspecify.annotations.Nullable;

@JsonInclude(JsonInclude.Include.NON_NULL)
@JsonIgnoreProperties(ignoreUnknown = true)
public record CheckpointReport(
        @Required
        @JsonPropertyDescription(
                "The ID of the request, from the pod's berth.dev/pending-checkpoint or berth.dev/displacement.")
        String id,

        @Required
        @JsonPropertyDescription(
                "Signalled: the job is saving. Acknowledged: it has saved, or exited. NoHandler: no process on the GPU catches the signal yet, so none was sent. NoProcess: the pod has nothing on the GPU.")
        State state,

        @JsonPropertyDescription("When the signal was sent, by the node's clock.") @Nullable
        String signalledAt,

        @JsonPropertyDescription(
                "Absent while an exit could be due to the signal. Continued: the signalled processes went on working. Exited: one of them ended first, so the work is unfinished. NotSignalled: the request was closed before any signal.")
        @Nullable
        Result result) {
    public enum Result {
        Continued,
        Exited,
        NotSignalled;

        @JsonCreator
        static Result read(String name) {
            return StoredEnums.read(name, Exited);
        }
    }

    public CheckpointReport(String id, State state, @Nullable String signalledAt) {
        this(id, state, signalledAt, null);
    }

    /** Whether a signal was sent, or may have been. */
    public boolean signalled() {
        return state != State.NoHandler && state != State.NoProcess;
    }

    /** Whether the pod's exit has its usual meaning again. */
    public boolean resolved() {
        return result == Result.Continued || result == Result.NotSignalled;
    }

    public enum State {
        Signalled,
        Acknowledged,
        NoHandler,
        NoProcess,
        /** A newer release wrote a value that this one does not know. It is never written. */
        Unknown;

        @JsonCreator
        static State read(String name) {
            return StoredEnums.read(name, Unknown);
        }
    }
}
