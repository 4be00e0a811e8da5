package dev.berth.api;

import com.fasterxml.jackson.annotation.JsonIgnoreProperties;
import com.fasterxml.jackson.annotation.JsonInclude;
import com.fasterxml.jackson.annotation.JsonPropertyDescription;
import io.fabric8.generator.annotation.Required;
import org.jspecify.annotations.Nullable;

@JsonInclude(JsonInclude.Include.NON_NULL)
@JsonIgnoreProperties(ignoreUnknown = true)
public record GpuFault(
        @Required @JsonPropertyDescription("What the GPU needs. Under DrainAndReset its running work continues.")
        RecoveryAction action,

        @JsonPropertyDescription("The XID that caused the fault, if the agent saw it.") @Nullable
        Long xid,

        @JsonPropertyDescription("The uncorrectable ECC errors that the GPU had counted at the fault.")
        long eccErrors,

        @JsonPropertyDescription("Whether the driver asks for a recovery too, and so will say when it is done.")
        boolean confirmedByDriver,

        @JsonPropertyDescription("The GPU's energy counter at the fault. A lower value shows that it has been reset.")
        @Nullable
        Long energyMillijoules) {}
