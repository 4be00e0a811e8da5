package dev.berth.api;

import static java.util.Objects.requireNonNullElse;

import com.fasterxml.jackson.annotation.JsonIgnoreProperties;
import com.fasterxml.jackson.annotation.JsonInclude;
import com.fasterxml.jackson.annotation.JsonPropertyDescription;
import io.fabric8.kubernetes.api.model.Condition;
import java.util.List;
import org.jspecify.annotations.Nullable;

@JsonInclude(JsonInclude.Include.NON_EMPTY)
@JsonIgnoreProperties(ignoreUnknown = true)
public record PowerPolicyStatus(
        @JsonPropertyDescription("The GPU nodes that this policy governs.")
        int nodes,

        @JsonPropertyDescription("Those of them whose agent is not ready, or cannot set what the policy asks.")
        int failures,

        @JsonPropertyDescription("Ready: the policy is valid, and all that it asks for is acted on.")
        List<Condition> conditions,

        @JsonPropertyDescription("The generation that this status describes.") @Nullable
        Long observedGeneration,

        @JsonPropertyDescription("The energy that GPUs have used under this policy, those of removed nodes included.")
        double energyJoules,

        @JsonPropertyDescription("Its CO2.") double co2Kg,

        @JsonPropertyDescription(
                "The pods' part of it, by namespace. The rest is that of empty GPUs and other processes.")
        List<EnergyAccount> namespaces,

        @JsonPropertyDescription("When the energy was added up: once a minute, and with any other change.") @Nullable
        String countedAt) {

    public PowerPolicyStatus {
        namespaces = requireNonNullElse(namespaces, List.of());
        conditions = requireNonNullElse(conditions, List.of());
    }
}
