package dev.berth.api;

import com.fasterxml.jackson.annotation.JsonIgnoreProperties;
import com.fasterxml.jackson.annotation.JsonPropertyDescription;
import io.fabric8.generator.annotation.Required;

/** The GPU that the scheduler found nearest to having room for a waiting workload. */
@JsonIgnoreProperties(ignoreUnknown = true)
public record NearestGpu(
        @Required @JsonPropertyDescription("The GPU's node.")
        String node,

        @JsonPropertyDescription("The GPU's index on that node.")
        int index,

        @Required @JsonPropertyDescription("The GPU's model.")
        String model,

        @JsonPropertyDescription("The memory that the workload would be granted there.")
        long neededMiB,

        @JsonPropertyDescription("The memory that is free there once the pods that are leaving have gone.")
        long freeMiB) {}
