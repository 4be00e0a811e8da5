package dev.berth.api;

import com.fasterxml.jackson.annotation.JsonIgnoreProperties;
import com.fasterxml.jackson.annotation.JsonInclude;
import com.fasterxml.jackson.annotation.JsonPropertyDescription;
import org.jspecify.annotations.Nullable;

@JsonInclude(JsonInclude.Include.NON_NULL)
@JsonIgnoreProperties(ignoreUnknown = true)
public record GpuEnergy(
        @JsonPropertyDescription("The part of energyJoules that is no pod's: the empty GPU, and other processes.")
        double restJoules,

        @JsonPropertyDescription("The CO2 of energyJoules.") double co2Kg,

        @JsonPropertyDescription("The GPU's own counter, from which a restarted agent goes on.") @Nullable
        Long counterMillijoules,

        @JsonPropertyDescription("What the GPU drew when it was last read.") @Nullable
        Double powerW) {}
