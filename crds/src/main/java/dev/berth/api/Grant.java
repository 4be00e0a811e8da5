package dev.berth.api;

import static java.util.Objects.requireNonNullElse;

import com.fasterxml.jackson.annotation.JsonIgnoreProperties;
import com.fasterxml.jackson.annotation.JsonInclude;
import com.fasterxml.jackson.annotation.JsonPropertyDescription;
import io.fabric8.generator.annotation.Required;
import java.util.List;

@JsonInclude(JsonInclude.Include.NON_EMPTY)
@JsonIgnoreProperties(ignoreUnknown = true)
public record Grant(
        @Required @JsonPropertyDescription("Never reused.") String id,

        @Required @JsonPropertyDescription("The pod that the memory is booked for.")
        PodRef pod,

        @Required @JsonPropertyDescription("The memory, GPU by GPU.")
        List<GpuShare> gpus,

        @JsonPropertyDescription("No other pod may be on these GPUs.")
        boolean exclusive,

        @JsonPropertyDescription(
                "The pod's berth.dev/grant-epoch when this was proposed. It can ungate the pod only in that epoch.")
        long epoch,

        @JsonPropertyDescription(
                "The grant was rebuilt from a pod that is already ungated, so the agent books it without asking whether it fits.")
        boolean restored) {

    public Grant {
        gpus = requireNonNullElse(gpus, List.of());
    }
}
