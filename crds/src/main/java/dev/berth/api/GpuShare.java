package dev.berth.api;

import com.fasterxml.jackson.annotation.JsonIgnoreProperties;
import com.fasterxml.jackson.annotation.JsonPropertyDescription;
import io.fabric8.generator.annotation.Min;
import io.fabric8.generator.annotation.Required;

/** An amount of one GPU's memory. */
@JsonIgnoreProperties(ignoreUnknown = true)
public record GpuShare(
        @Required @JsonPropertyDescription("The GPU.") String uuid,

        @Required @Min(1) @JsonPropertyDescription("Memory booked on it.")
        long vramMiB) {}
