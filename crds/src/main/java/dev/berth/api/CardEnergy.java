package dev.berth.api;

import com.fasterxml.jackson.annotation.JsonIgnoreProperties;
import com.fasterxml.jackson.annotation.JsonInclude;
import com.fasterxml.jackson.annotation.JsonPropertyDescription;
import org.jspecify.annotations.Nullable;

@JsonInclude(JsonInclude.Include.NON_NULL)
@JsonIgnoreProperties(ignoreUnknown = true)
public record CardEnergy(
        @JsonPropertyDescription("The part of energyJoules that is no pod's: the empty card, and other processes.")
        double restJoules,

        @JsonPropertyDescription("The CO2 of energyJoules.") double co2Kg,

        @JsonPropertyDescription("The card's own counter, from which a restarted agent goes on.") @Nullable
        Long counterMillijoules,

        @JsonPropertyDescription("What the card drew when it was last read.") @Nullable
        Double powerW) {}
