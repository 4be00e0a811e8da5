package dev.berth.agent.tuning;

import dev.berth.agent.boost.SchedulerState;
import dev.berth.agent.energy.Usage;
import dev.berth.api.Conditions;
import dev.berth.api.GpuNodeStatus;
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

/** What the power loop adds to the GpuNode's status. */
public final class PowerReport {
    private static final int LISTED_TROUBLES = 4;
    private static final int MESSAGE_LENGTH = 1000;

    private final Usage usage;
    private final PowerPolicySpec.Mode mode;
    private final List<Trouble> troubles;
    private final List<String> maybeLockedUuids;
    private final SchedulerState cpu;

    PowerReport(
            Usage usage,
            PowerPolicySpec.Mode mode,
            List<Trouble> troubles,
            List<String> maybeLockedUuids,
            SchedulerState cpu) {
        this.maybeLockedUuids = maybeLockedUuids;
        this.cpu = cpu;
        this.usage = usage;
        this.mode = mode;
        this.troubles = troubles.stream()
                .distinct()
                .sorted(Comparator.comparing(Trouble::reason))
                .toList();
    }

    /** The books as an earlier run left them. Its phases are out of date, and so are left out. */
    static Usage usageIn(GpuNodeStatus stored) {
        Map<String, Usage.CardUsage> cards = new HashMap<>();
        for (GpuStatus gpu : stored.gpus()) {
            if (gpu.energyJoules() != null && gpu.energy() != null) {
                cards.put(
                        gpu.uuid(),
                        new Usage.CardUsage(Optional.empty(), gpu.energyJoules(), gpu.phaseSeconds(), gpu.energy()));
            }
        }
        return new Usage(cards, stored.pods(), stored.energy());
    }

    public GpuNodeStatus addTo(GpuNodeStatus status, GpuNodeStatus stored, Instant now) {
        return new GpuNodeStatus(
                status.bootId(),
                status.driverVersion(),
                status.gpus().stream().map(this::addTo).toList(),
                status.grants(),
                Stream.concat(status.conditions().stream(), conditions(stored.conditions(), now))
                        .toList(),
                status.observedGeneration(),
                status.ignoredProcesses(),
                usage.pods(),
                usage.accounts(),
                status.exits());
    }

    private GpuStatus addTo(GpuStatus gpu) {
        Usage.CardUsage card = usage.cards().get(gpu.uuid());
        return card == null
                ? gpu
                : gpu.withUsage(card.phase().orElse(null), card.joules(), card.phaseSeconds(), card.energy());
    }

    /** Whether more than the totals has changed. */
    boolean isNewsAfter(PowerReport last) {
        return mode != last.mode
                || !cpu.equals(last.cpu)
                || !troubles.equals(last.troubles)
                || !maybeLockedUuids.equals(last.maybeLockedUuids)
                || !phases().equals(last.phases());
    }

    private Map<String, MlPhase> phases() {
        Map<String, MlPhase> phases = new HashMap<>();
        usage.cards().forEach((uuid, card) -> card.phase().ifPresent(phase -> phases.put(uuid, phase)));
        usage.pods()
                .forEach(pod -> Optional.ofNullable(pod.mlPhase())
                        .ifPresent(phase -> phases.put(pod.pod().uid(), phase)));
        return phases;
    }

    private Stream<Condition> conditions(List<Condition> previous, Instant now) {
        Condition power = condition(previous, now);
        return cpu.equals(SchedulerState.HANDS_OFF)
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
        if (!troubles.isEmpty()) {
            String message = troubles.stream()
                            .limit(LISTED_TROUBLES)
                            .map(Trouble::message)
                            .collect(Collectors.joining("; "))
                    + (troubles.size() > LISTED_TROUBLES
                            ? "; and %s more.".formatted(troubles.size() - LISTED_TROUBLES)
                            : ".");
            return Conditions.next(
                    previous,
                    GpuNodeStatus.POWER_CONTROL,
                    false,
                    troubles.getFirst().reason().name(),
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
