package dev.berth.api;

import com.fasterxml.jackson.annotation.JsonIgnoreProperties;
import com.fasterxml.jackson.annotation.JsonPropertyDescription;
import org.jspecify.annotations.Nullable;

/** A printer column cannot add up a list, so the agent stores these totals of its GPUs. */
@JsonIgnoreProperties(ignoreUnknown = true)
public record GpuNodeSummary(
        @JsonPropertyDescription("How many GPUs the node has.")
        int gpus,

        @JsonPropertyDescription("The memory that the available GPUs could still grant, such as 6.6Gi.") @Nullable
        String free,

        @JsonPropertyDescription("How many GPUs do not answer, or need a reset or a reboot.")
        int faults) {}
