package dev.berth.api;

import com.fasterxml.jackson.annotation.JsonIgnoreProperties;
import com.fasterxml.jackson.annotation.JsonInclude;
import com.fasterxml.jackson.annotation.JsonPropertyDescription;
import org.jspecify.annotations.Nullable;

@JsonInclude(JsonInclude.Include.NON_NULL)
@JsonIgnoreProperties(ignoreUnknown = true)
public record EnergyAccount(
        @JsonPropertyDescription(
                "The PowerPolicy that governed the node; absent if none did, and in a policy's own status.")
        @Nullable
        String policy,

        @JsonPropertyDescription("The pods' namespace; absent for the rest, which is no pod's.") @Nullable
        String namespace,

        @JsonPropertyDescription("The energy.") double energyJoules,

        @JsonPropertyDescription("Its CO2, at the gridKgCo2PerKwh in force when it was used.")
        double co2Kg) {

    public EnergyAccount plus(EnergyAccount other) {
        return new EnergyAccount(policy, namespace, energyJoules + other.energyJoules, co2Kg + other.co2Kg);
    }
}
