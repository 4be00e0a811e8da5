package dev.berth.api;

import static java.util.Objects.requireNonNullElse;

import com.fasterxml.jackson.annotation.JsonIgnoreProperties;
import com.fasterxml.jackson.annotation.JsonInclude;
import com.fasterxml.jackson.annotation.JsonPropertyDescription;
import io.fabric8.generator.annotation.Required;
import java.util.List;

/** Memory that is being cleared for a waiting workload. It is stored so that a restart does not give it away. */
@JsonInclude(JsonInclude.Include.NON_EMPTY)
@JsonIgnoreProperties(ignoreUnknown = true)
public record Nomination(
        @Required
        @JsonPropertyDescription("The workload: the UID of its GpuWorkload, or else the UID of its first pod.")
        String workload,

        @Required @JsonPropertyDescription("The memory that is kept for it on each GPU.")
        List<GpuShare> gpus,

        @JsonPropertyDescription("The IDs of the grants whose pods it preempts.")
        List<String> victims) {
    public Nomination {
        gpus = requireNonNullElse(gpus, List.of());
        victims = requireNonNullElse(victims, List.of());
    }
}
