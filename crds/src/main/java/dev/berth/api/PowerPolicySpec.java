package dev.berth.api;

import static java.util.Objects.requireNonNullElse;

import com.fasterxml.jackson.annotation.JsonCreator;
import com.fasterxml.jackson.annotation.JsonIgnoreProperties;
import com.fasterxml.jackson.annotation.JsonInclude;
import com.fasterxml.jackson.annotation.JsonPropertyDescription;
import com.fasterxml.jackson.databind.annotation.JsonDeserialize;
import io.fabric8.generator.annotation.Default;
import io.fabric8.generator.annotation.Max;
import io.fabric8.generator.annotation.Min;
import io.fabric8.generator.annotation.ValidationRule;
import io.fabric8.kubernetes.api.model.IntOrString;
import io.fabric8.kubernetes.api.model.LabelSelector;
import java.util.Map;
import org.jspecify.annotations.Nullable;

/** The API server fills in the defaults, so a spec that was read from it is whole. */
@JsonInclude(JsonInclude.Include.NON_NULL)
@JsonIgnoreProperties(ignoreUnknown = true)
public record PowerPolicySpec(
        @JsonPropertyDescription("A label selector for the nodes. Empty matches all.") @Nullable
        LabelSelector nodeSelector,

        @JsonPropertyDescription("Decides between policies that match the same node.")
        @Default("0")
        @Min(Integer.MIN_VALUE)
        @Max(Integer.MAX_VALUE)
        int precedence,

        @JsonPropertyDescription(
                "Observe changes no hardware setting. Phase lowers clocks and power limits while a GPU waits. Adaptive also seeks the least energy per step for jobs that report progress.")
        @Default("Observe")
        Mode mode,

        @JsonPropertyDescription("The speed that Phase and Adaptive may cost a job.") @Default("1") @Min(0) @Max(50)
        double maxSlowdownPercent,

        @JsonPropertyDescription(
                "Overrides the settings of a phase: Idle, DataLoading, GpuCompute, NcclCollective, OptimizerStep or Unknown.")
        @ValidationRule(
                value =
                        "self.all(k, k in ['Idle', 'DataLoading', 'GpuCompute', 'NcclCollective', 'OptimizerStep', 'Unknown'])",
                message =
                        "each key must be a phase: Idle, DataLoading, GpuCompute, NcclCollective, OptimizerStep or Unknown")
        @io.fabric8.generator.annotation.Size(max = 6)
        Map<String, Profile> profiles,

        @JsonPropertyDescription("Whether Phase and Adaptive may change CPU frequency.") @Default("false")
        boolean cpuFrequencyScaling,

        @JsonPropertyDescription(
                "Default leaves CPU scheduling alone. Weights raises the cpu.weight of pods whose GPUs wait for them. SchedExt loads Berth's own scheduler to do so, and falls back to Weights where it cannot.")
        @Default("Default")
        CpuScheduler cpuScheduler,

        @JsonPropertyDescription("The carbon intensity of the nodes' electricity.") @Default("0.42") @Min(0) @Max(10)
        double gridKgCo2PerKwh,

        @JsonPropertyDescription("What the nodes' GPUs and electricity cost, for kubectl berth usage.") @Nullable
        Prices prices,

        @JsonPropertyDescription("Memory on each GPU that is never granted, such as 512Mi.")
        @Default("0Mi")
        @JsonDeserialize(using = WideIntOrString.class)
        IntOrString vramHeadroom,

        @JsonPropertyDescription("The most pods on one GPU. A full GPU is a reason to preempt, as full VRAM is.")
        @Default("32")
        @Min(1)
        @Max(256)
        int maxPodsPerGpu,

        @JsonPropertyDescription("How often the agent reads the GPUs, from 50ms to 1m.")
        @Default("500ms")
        @JsonDeserialize(using = WideIntOrString.class)
        IntOrString pollInterval,

        @JsonPropertyDescription(
                "What a compute process outside every grant does to its GPU. Block: no new grants. Subtract: its memory is taken off.")
        @Default("Block")
        Unmanaged unmanagedProcesses,

        @JsonPropertyDescription("The memory watchdog.")
        @ValidationRule(
                value = "self.?warnPercent.orValue(85) <= self.?criticalPercent.orValue(95)",
                message = "warnPercent must not be above criticalPercent, as in warnPercent: 85, criticalPercent: 95")
        Watchdog watchdog) {

    public static final PowerPolicySpec DEFAULTS = new PowerPolicySpec(
            null,
            0,
            Mode.Observe,
            1,
            Map.of(),
            false,
            CpuScheduler.Default,
            0.42,
            null,
            new IntOrString("0Mi"),
            32,
            new IntOrString("500ms"),
            Unmanaged.Block,
            new Watchdog(85, 95, new IntOrString("2s"), true, Overrun.Evict));

    public PowerPolicySpec {
        profiles = requireNonNullElse(profiles, Map.of());
    }

    /** Returns this policy without anything that changes a GPU or the CPUs. */
    public PowerPolicySpec observingOnly() {
        return new PowerPolicySpec(
                nodeSelector,
                precedence,
                Mode.Observe,
                maxSlowdownPercent,
                profiles,
                false,
                CpuScheduler.Default,
                gridKgCo2PerKwh,
                prices,
                vramHeadroom,
                maxPodsPerGpu,
                pollInterval,
                unmanagedProcesses,
                watchdog);
    }

    public enum Mode {
        Observe,
        Phase,
        Adaptive;

        @JsonCreator
        static Mode read(String name) {
            return StoredEnums.read(name, Observe);
        }
    }

    public enum CpuScheduler {
        Default,
        Weights,
        SchedExt;

        @JsonCreator
        static CpuScheduler read(String name) {
            return StoredEnums.read(name, Default);
        }
    }

    public enum Unmanaged {
        Block,
        Subtract;

        @JsonCreator
        static Unmanaged read(String name) {
            return StoredEnums.read(name, Block);
        }
    }

    public enum Overrun {
        Evict,
        Warn;

        @JsonCreator
        static Overrun read(String name) {
            return StoredEnums.read(name, Warn);
        }
    }

    @JsonInclude(JsonInclude.Include.NON_NULL)
    @JsonIgnoreProperties(ignoreUnknown = true)
    public record Profile(
            @JsonPropertyDescription("The graphics clock's ceiling, of its top.") @Min(1) @Max(100) @Nullable
            Integer graphicsClockPercent,

            @JsonPropertyDescription("The memory clock's ceiling, of its top.") @Min(1) @Max(100) @Nullable
            Integer memoryClockPercent,

            @JsonPropertyDescription("The power limit, of the GPU's default.") @Min(1) @Max(100) @Nullable
            Integer powerLimitPercent,

            @JsonPropertyDescription("CPU frequency, within each core's range; 0 is the lowest.")
            @Min(0)
            @Max(100)
            @Nullable
            Integer cpuFrequencyPercent) {}

    @JsonIgnoreProperties(ignoreUnknown = true)
    public record Watchdog(
            @JsonPropertyDescription("The share of usable memory in use at which it warns.")
            @Default("85")
            @Min(1)
            @Max(100)
            int warnPercent,

            @JsonPropertyDescription("The share at which it asks for emergency checkpoints.")
            @Default("95")
            @Min(1)
            @Max(100)
            int criticalPercent,

            @JsonPropertyDescription("How often it looks when memory is calm, from 50ms to 1m.")
            @Default("2s")
            @JsonDeserialize(using = WideIntOrString.class)
            IntOrString interval,

            @JsonPropertyDescription("Whether it asks for emergency checkpoints.") @Default("true")
            boolean autoCheckpoint,

            @JsonPropertyDescription("What happens to a pod that stays over its grant.") @Default("Evict")
            Overrun overrun) {}
}
