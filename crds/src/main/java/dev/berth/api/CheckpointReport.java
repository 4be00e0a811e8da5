package dev.berth.api;

import com.fasterxml.jackson.annotation.JsonIgnoreProperties;
import com.fasterxml.jackson.annotation.JsonInclude;
import com.fasterxml.jackson.annotation.JsonPropertyDescription;
import io.fabric8.generator.annotation.Required;
import org.jspecify.annotations.Nullable;

@JsonInclude(JsonInclude.Include.NON_NULL)
@JsonIgnoreProperties(ignoreUnknown = true)
public record CheckpointReport(
        @Required @JsonPropertyDescription("The ID of the request, from the pod's berth.dev/displacement.")
        String id,

        @Required
        @JsonPropertyDescription(
                "Signalled: the job is saving. Acknowledged: it has saved, or exited. NoHandler: no process on the GPU catches the signal yet, so none was sent. NoProcess: the pod has nothing on the GPU.")
        State state,

        @JsonPropertyDescription("When the signal was sent, by the node's clock.") @Nullable
        String signalledAt) {

    public enum State {
        Signalled,
        Acknowledged,
        NoHandler,
        NoProcess
    }
}
