package dev.berth.api;

import static java.util.Objects.requireNonNullElse;

import com.fasterxml.jackson.annotation.JsonIgnoreProperties;
import com.fasterxml.jackson.annotation.JsonInclude;
import com.fasterxml.jackson.annotation.JsonPropertyDescription;
import io.fabric8.generator.annotation.Required;
import io.soabase.recordbuilder.core.RecordBuilder;
import java.util.List;
import java.util.Optional;
import org.jspecify.annotations.Nullable;

@JsonInclude(JsonInclude.Include.NON_EMPTY)
@JsonIgnoreProperties(ignoreUnknown = true)
@RecordBuilder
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
        Cap cap,

        @JsonPropertyDescription("How far the pod is frozen; absent if it runs and nobody has asked for a freeze.")
        @Nullable
        FreezeReport freeze,

        @JsonPropertyDescription("Since when the pod has done no GPU work, once that has lasted 10 s.") @Nullable
        String idleSince,

        @JsonPropertyDescription("When the pod was last thawed. Its queue's minRuntime counts from then.") @Nullable
        String thawedAt) {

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

    /** Whether the pod's memory has left its GPUs, so that the grant books nothing. */
    public boolean frozen() {
        return freezeIs(FreezeReport.State.Frozen);
    }

    public boolean freezeIs(FreezeReport.State state) {
        return freeze != null && freeze.state() == state;
    }

    /** Whether the pod is frozen, or on its way into or out of that state. */
    public boolean paused() {
        return frozen() || freezeIs(FreezeReport.State.Freezing) || freezeIs(FreezeReport.State.Thawing);
    }

    public GrantAnswer withGpus(List<Use> uses) {
        return GrantAnswerBuilder.builder(this).gpus(uses).build();
    }

    public GrantAnswer withCheckpoint(CheckpointReport report) {
        return GrantAnswerBuilder.builder(this).checkpoint(report).build();
    }

    public GrantAnswer withAlarm(@Nullable Alarm raised) {
        return GrantAnswerBuilder.builder(this).alarm(raised).build();
    }

    public GrantAnswer withCap(@Nullable Cap applied) {
        return GrantAnswerBuilder.builder(this).cap(applied).build();
    }

    public GrantAnswer withFreeze(@Nullable FreezeReport report) {
        return GrantAnswerBuilder.builder(this).freeze(report).build();
    }

    public GrantAnswer withIdleSince(@Nullable String since) {
        return GrantAnswerBuilder.builder(this).idleSince(since).build();
    }

    @JsonIgnoreProperties(ignoreUnknown = true)
    public record Use(
            @Required @JsonPropertyDescription("The GPU.") String uuid,

            @JsonPropertyDescription("Memory granted on it.")
            long vramMiB,

            @JsonPropertyDescription("Memory that the pod's processes hold on it.")
            long usedMiB) {}
}
