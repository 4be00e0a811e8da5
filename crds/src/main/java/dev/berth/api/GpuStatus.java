package dev.berth.api;

import static java.util.Objects.requireNonNullElse;

import com.fasterxml.jackson.annotation.JsonIgnoreProperties;
import com.fasterxml.jackson.annotation.JsonInclude;
import com.fasterxml.jackson.annotation.JsonPropertyDescription;
import io.fabric8.generator.annotation.Required;
import io.soabase.recordbuilder.core.RecordBuilder;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import org.jspecify.annotations.Nullable;

@JsonInclude(JsonInclude.Include.NON_EMPTY)
@JsonIgnoreProperties(ignoreUnknown = true)
@RecordBuilder
public record GpuStatus(
        @JsonPropertyDescription("NVML's index, which may change at a reboot.")
        int index,

        @Required @JsonPropertyDescription("The GPU's lasting identity.")
        String uuid,

        @Required @JsonPropertyDescription("Its product name.")
        String model,

        @JsonPropertyDescription("All its memory.") long totalMiB,

        @JsonPropertyDescription("The total, less what the driver reserves and the policy's headroom.")
        long usableMiB,

        @JsonPropertyDescription("The sum of the accepted grants.")
        long grantedMiB,

        @JsonPropertyDescription("Memory in use, as measured.")
        long usedMiB,

        @JsonPropertyDescription("The part of usedMiB that belongs to no grant on this GPU.")
        long otherMiB,

        @JsonPropertyDescription("The largest of the processes that belong to no grant on this GPU.")
        List<OtherProcess> otherProcesses,

        @JsonPropertyDescription("Whether the GPU takes new grants.")
        boolean available,

        @JsonPropertyDescription("Why not; or which processes an administrator has it ignore.") @Nullable
        String reason,

        @JsonPropertyDescription("A fault that keeps the GPU out of service until it is reset.") @Nullable
        GpuFault fault,

        @JsonInclude(JsonInclude.Include.NON_DEFAULT)
        @JsonPropertyDescription("Its compute mode is EXCLUSIVE_PROCESS, so it is given whole to one pod.")
        boolean exclusiveProcess,

        @JsonPropertyDescription(
                "Its link to each GPU of the node, by index, in the words of nvidia-smi topo -m: X, NV, PIX, PXB, PHB, NODE or SYS. It is left out where all pairs are alike.")
        @Nullable
        String links,

        @JsonPropertyDescription(
                "The processes of pods, so that memory which outlives one stays booked to its pod after the agent restarts.")
        List<PodProcess> podProcesses,

        @JsonPropertyDescription("What the most demanding work on it is doing.") @Nullable
        MlPhase mlPhase,

        @JsonPropertyDescription("The share of time in which it ran kernels, when it was last read.") @Nullable
        Integer utilizationPercent,

        @JsonPropertyDescription("The energy that it has used since the agent first saw it.") @Nullable
        Double energyJoules,

        @JsonPropertyDescription("Its time in each phase.") Map<String, Double> phaseSeconds,

        @JsonPropertyDescription("More on its energy.") @Nullable
        GpuEnergy energy) {

    public GpuStatus {
        podProcesses = requireNonNullElse(podProcesses, List.of());
        otherProcesses = requireNonNullElse(otherProcesses, List.of());
        phaseSeconds = requireNonNullElse(phaseSeconds, Map.of());
    }

    /** Returns the code with which {@code reason} begins, without the details that may follow it in brackets. */
    public Optional<String> reasonCode() {
        return Optional.ofNullable(reason).map(text -> text.split("\\(", 2)[0]);
    }

    public GpuStatus withUsage(
            @Nullable MlPhase phase,
            @Nullable Integer percent,
            double joules,
            Map<String, Double> seconds,
            GpuEnergy more) {
        return GpuStatusBuilder.builder(this)
                .mlPhase(phase)
                .utilizationPercent(percent)
                .energyJoules(joules)
                .phaseSeconds(seconds)
                .energy(more)
                .build();
    }

    @JsonInclude(JsonInclude.Include.NON_NULL)
    @JsonIgnoreProperties(ignoreUnknown = true)
    public record OtherProcess(
            @JsonPropertyDescription("Its PID on the node.") long pid,

            @JsonPropertyDescription("Its command's name.") @Nullable
            String name,

            @JsonPropertyDescription("What it holds, if the driver says.") @Nullable
            Long usedMiB) {}

    @JsonIgnoreProperties(ignoreUnknown = true)
    public record PodProcess(
            @JsonPropertyDescription("Its PID on the node.") long pid,

            @JsonPropertyDescription("When it started, in clock ticks since the boot.")
            long startTicks,

            @Required @JsonPropertyDescription("Its pod.") String podUid) {}
}
