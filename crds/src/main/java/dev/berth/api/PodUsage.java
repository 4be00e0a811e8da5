package dev.berth.api;

import static java.util.Objects.requireNonNullElse;

import com.fasterxml.jackson.annotation.JsonIgnoreProperties;
import com.fasterxml.jackson.annotation.JsonInclude;
import com.fasterxml.jackson.annotation.JsonPropertyDescription;
import dev.berth.usage.VramPeak;
import io.fabric8.generator.annotation.Required;
import java.util.Map;
import org.jspecify.annotations.Nullable;

@JsonInclude(JsonInclude.Include.NON_EMPTY)
@JsonIgnoreProperties(ignoreUnknown = true)
public record PodUsage(
        @Required @JsonPropertyDescription("The pod.") PodRef pod,

        @JsonPropertyDescription("What it is doing; absent while it has no process on a GPU.") @Nullable
        MlPhase mlPhase,

        @JsonPropertyDescription("Its share of its GPUs' energy.")
        double energyJoules,

        @JsonPropertyDescription("Its time in each phase.") Map<String, Double> phaseSeconds,

        @JsonPropertyDescription("What mode Adaptive has measured.") @Nullable
        AdaptiveResult adaptive,

        @JsonPropertyDescription("When it first had a process on a GPU.") @Nullable
        String startedAt,

        @JsonPropertyDescription("When its grant ended.") @Nullable
        String endedAt,

        @JsonPropertyDescription("Its peak memory.") @Nullable
        VramPeak vram,

        @JsonPropertyDescription(
                "The share of time in which it ran kernels, as the mean over its GPUs. Absent if the driver cannot tell it from the other processes there.")
        @Nullable
        Integer utilizationPercent) {

    public PodUsage {
        phaseSeconds = requireNonNullElse(phaseSeconds, Map.of());
    }
}
