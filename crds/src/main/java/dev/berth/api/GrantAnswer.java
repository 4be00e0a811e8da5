package dev.berth.api;

import static java.util.Objects.requireNonNullElse;

import com.fasterxml.jackson.annotation.JsonIgnoreProperties;
import com.fasterxml.jackson.annotation.JsonInclude;
import com.fasterxml.jackson.annotation.JsonPropertyDescription;
import io.fabric8.generator.annotation.Required;
import java.util.List;
import java.util.Optional;
import org.jspecify.annotations.Nullable;

@JsonInclude(JsonInclude.Include.NON_EMPTY)
@JsonIgnoreProperties(ignoreUnknown = true)
public record GrantAnswer(
        @Required @JsonPropertyDescription("The grant's ID.")
        String id,

        @Required @JsonPropertyDescription("The boot in which the answer was given.")
        String bootId,

        @Required @JsonPropertyDescription("The grant's pod.")
        PodRef pod,

        @JsonPropertyDescription("The answer. Within a boot, an acceptance is never taken back.")
        boolean accepted,

        @JsonPropertyDescription("Why it was refused, in a sentence.") @Nullable
        String refusal,

        @Required @JsonPropertyDescription("The grant and its use, GPU by GPU.")
        List<Use> gpus,

        @JsonPropertyDescription("No other pod may be on these GPUs.")
        boolean exclusive,

        @JsonPropertyDescription("What became of the latest request for a checkpoint.") @Nullable
        CheckpointReport checkpoint,

        @JsonPropertyDescription("What the agent has found that ends the pod, or that its exit would be due to.")
        @Nullable
        Alarm alarm,

        @JsonPropertyDescription("The cap on the pod's memory; absent if only the watchdog holds it to its grant.")
        @Nullable
        Cap cap) {

    @JsonInclude(JsonInclude.Include.NON_NULL)
    @JsonIgnoreProperties(ignoreUnknown = true)
    public record Cap(
            @Required @JsonPropertyDescription("What refuses the allocations.")
            Enforcement enforcement,

            @JsonPropertyDescription("A grant that would have been enough so far, if the pod has come near its cap.")
            @Nullable
            Long suggestedMiB) {}

    public GrantAnswer {
        gpus = requireNonNullElse(gpus, List.of());
    }

    /** The report on the checkpoint or eviction request with this ID. */
    public Optional<CheckpointReport> reportOn(String requestId) {
        return Optional.ofNullable(checkpoint).filter(report -> report.id().equals(requestId));
    }

    public GrantAnswer withGpus(List<Use> uses) {
        return new GrantAnswer(id, bootId, pod, accepted, refusal, uses, exclusive, checkpoint, alarm, cap);
    }

    public GrantAnswer withCheckpoint(CheckpointReport report) {
        return new GrantAnswer(id, bootId, pod, accepted, refusal, gpus, exclusive, report, alarm, cap);
    }

    public GrantAnswer withAlarm(@Nullable Alarm raised) {
        return new GrantAnswer(id, bootId, pod, accepted, refusal, gpus, exclusive, checkpoint, raised, cap);
    }

    public GrantAnswer withCap(@Nullable Cap applied) {
        return new GrantAnswer(id, bootId, pod, accepted, refusal, gpus, exclusive, checkpoint, alarm, applied);
    }

    @JsonIgnoreProperties(ignoreUnknown = true)
    public record Use(
            @Required @JsonPropertyDescription("The GPU.") String uuid,

            @JsonPropertyDescription("Memory granted on it.")
            long vramMiB,

            @JsonPropertyDescription("Memory that the pod's processes hold on it.")
            long usedMiB) {}
}
