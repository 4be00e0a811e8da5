package dev.berth.api;

import com.fasterxml.jackson.annotation.JsonIgnoreProperties;
import com.fasterxml.jackson.annotation.JsonPropertyDescription;

@JsonIgnoreProperties(ignoreUnknown = true)
public record AdaptiveResult(
        @JsonPropertyDescription("The energy per step saved, against the GPUs as found.")
        double savingPercent,

        @JsonPropertyDescription("The time per step added, probing included.")
        double slowdownPercent) {}
