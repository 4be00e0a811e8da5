package dev.berth.agent.power;

import dev.berth.agent.cpu.SchedulerState;
import dev.berth.agent.power.energy.NodeUsage;
import dev.berth.agent.power.tuning.TuningError;
import dev.berth.api.Conditions;
import dev.berth.api.GpuNodeStatus;
import dev.berth.api.GpuNodeStatusBuilder;
import dev.berth.api.GpuStatus;
import dev.berth.api.MlPhase;
import dev.berth.api.PowerPolicySpec;
import dev.berth.request.Text;
import io.fabric8.kubernetes.api.model.Condition;
import java.time.Instant;
import java.util.Comparator;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import java.util.stream.Collectors;
import java.util.stream.Stream;

/** The phases, energy totals and conditions that power control adds to the GpuNode's status. */
public final class PowerReport {
    private static final int LISTED_ERRORS = 4;
    private static final int MESSAGE_LENGTH = 1000;

    private final NodeUsage usage;
    private final PowerPolicySpec.Mode mode;
    private final List<TuningError> errors;
    private final List<String> maybeLockedUuids;
    private final SchedulerState cpu;

    PowerReport(
            NodeUsage usage,
            PowerPolicySpec.Mode mode,
            List<TuningError> errors,
            List<String> maybeLockedUuids,
            SchedulerState cpu) {
        this.maybeLockedUuids = maybeLockedUuids;
        this.cpu = cpu;
        this.usage = usage;
        this.mode = mode;
        this.errors = errors.stream()
                .distinct()
                .sorted(Comparator.comparing(TuningError::reason))
                .toList();
    }

    /** Reads the totals that an earlier run of the agent stored. Its phases are out of date, so they are left out. */
    static NodeUsage usageIn(GpuNodeStatus stored) {
        Map<String, NodeUsage.GpuUsage> gpus = new HashMap<>();
        for (GpuStatus gpu : stored.gpus()) {
            if (gpu.energyJoules() != null && gpu.energy() != null) {
                gpus.put(
                        gpu.uuid(),
                        new NodeUsage.GpuUsage(
                                Optional.empty(), null, gpu.energyJoules(), gpu.phaseSeconds(), gpu.energy()));
            }
        }
        return new NodeUsage(gpus, stored.pods(), stored.energy());
    }

    public GpuNodeStatus addTo(GpuNodeStatus status, GpuNodeStatus stored, Instant now) {
        return GpuNodeStatusBuilder.builder(status)
                .gpus(status.gpus().stream().map(this::addTo).toList())
                .conditions(Stream.concat(status.conditions().stream(), conditions(stored.conditions(), now))
                        .toList())
                .pods(usage.pods())
                .energy(usage.accounts())
                .build();
    }

    private GpuStatus addTo(GpuStatus gpu) {
        NodeUsage.GpuUsage used = usage.gpus().get(gpu.uuid());
        return used == null
                ? gpu
                : gpu.withUsage(
                        used.phase().orElse(null),
                        used.utilizationPercent(),
                        used.joules(),
                        used.phaseSeconds(),
                        used.energy());
    }

    /** Whether more than the totals has changed. */
    boolean differsBeyondTotals(PowerReport last) {
        return mode != last.mode
                || !cpu.equals(last.cpu)
                || !errors.equals(last.errors)
                || !maybeLockedUuids.equals(last.maybeLockedUuids)
                || !phases().equals(last.phases());
    }

    private Map<String, MlPhase> phases() {
        Map<String, MlPhase> phases = new HashMap<>();
        usage.gpus().forEach((uuid, gpu) -> gpu.phase().ifPresent(phase -> phases.put(uuid, phase)));
        usage.pods()
                .forEach(pod -> Optional.ofNullable(pod.mlPhase())
                        .ifPresent(phase -> phases.put(pod.pod().uid(), phase)));
        return phases;
    }

    private Stream<Condition> conditions(List<Condition> previous, Instant now) {
        Condition power = condition(previous, now);
        return cpu.equals(SchedulerState.DEFAULT)
                ? Stream.of(power)
                : Stream.of(
                        power,
                        Conditions.next(
                                previous,
                                GpuNodeStatus.CPU_SCHEDULER,
                                cpu.asAsked(),
                                cpu.reason().name(),
                                Text.line(cpu.message(), MESSAGE_LENGTH),
                                now));
    }

    private Condition condition(List<Condition> previous, Instant now) {
        if (!errors.isEmpty()) {
            String message = errors.stream()
                            .limit(LISTED_ERRORS)
                            .map(TuningError::message)
                            .collect(Collectors.joining("; "))
                    + (errors.size() > LISTED_ERRORS ? "; and %s more.".formatted(errors.size() - LISTED_ERRORS) : ".");
            return Conditions.next(
                    previous,
                    GpuNodeStatus.POWER_CONTROL,
                    false,
                    errors.getFirst().reason().name(),
                    message,
                    now);
        }
        return mode == PowerPolicySpec.Mode.Observe
                ? Conditions.next(
                        previous, GpuNodeStatus.POWER_CONTROL, true, "Observing", "No setting is changed.", now)
                : Conditions.next(
                        previous,
                        GpuNodeStatus.POWER_CONTROL,
                        true,
                        "Controlling",
                        "The GPUs follow mode " + mode + "." + clockNote(),
                        now);
    }

    private String clockNote() {
        return maybeLockedUuids.isEmpty()
                ? ""
                : " The clocks of these are left alone, because they have not been seen to be unlocked: %s."
                        .formatted(String.join(", ", maybeLockedUuids));
    }
}
