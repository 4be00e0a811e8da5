package dev.berth.agent.watchdog;

import dev.berth.api.PowerPolicySpec;
import dev.berth.request.Comparables;
import java.time.Duration;
import java.time.temporal.ChronoUnit;
import java.util.ArrayList;
import java.util.Comparator;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.Set;
import java.util.stream.Collectors;

/** Runs a {@link GpuMemoryMonitor} for each GPU and each capped grant, and merges their findings. */
public final class Watchdog {
    private static final Comparator<Finding.Alert> MOST_SEVERE_FIRST = Comparator.comparing(
                    (Finding.Alert alert) -> !(alert instanceof Finding.Overrun))
            .thenComparing(alert -> alert instanceof Finding.Approaching)
            .thenComparing(alert -> alert.timeLeft().orElse(ChronoUnit.FOREVER.getDuration()));

    /** How closely the memory must be watched, from least to most. */
    public enum Concern {
        NONE,
        RISING,
        /** A GPU is about to turn critical, or a pod has just passed its grant. */
        NEAR_LIMIT
    }

    /**
     * What one snapshot calls for.
     *
     * @param alerts the most severe alert for each grant ID, so that a pod on several GPUs checkpoints once
     */
    public record Evaluation(List<GpuMemoryUse> warnings, Map<String, Finding.Alert> alerts, Concern concern) {
        /** The IDs of the grants whose pods should checkpoint now. */
        public Set<String> inDanger() {
            return alerts.values().stream()
                    .filter(alert -> !(alert instanceof Finding.Approaching))
                    .map(Finding.Alert::grantId)
                    .collect(Collectors.toSet());
        }
    }

    private final Map<GpuMemoryUse.Scope, GpuMemoryMonitor> monitors = new HashMap<>();

    /** Evaluates one snapshot. {@code unresponsive} has the UUIDs of the GPUs that gave no reading. */
    public Evaluation evaluate(
            List<GpuMemoryUse> gpus, Set<String> unresponsive, PowerPolicySpec.Watchdog settings, Duration now) {
        List<Finding> findings = new ArrayList<>();
        Concern concern = Concern.NONE;
        Set<GpuMemoryUse.Scope> measured =
                gpus.stream().map(GpuMemoryUse::scope).collect(Collectors.toSet());
        monitors.keySet().removeIf(scope -> !measured.contains(scope) && !unresponsive.contains(scope.uuid()));
        for (GpuMemoryUse gpu : gpus) {
            GpuMemoryMonitor monitor = monitors.computeIfAbsent(gpu.scope(), _ -> new GpuMemoryMonitor());
            findings.addAll(monitor.update(gpu, settings, now));
            concern = Comparables.max(concern, monitor.concern(now));
        }
        monitors.forEach((scope, monitor) -> {
            if (unresponsive.contains(scope.uuid())) {
                findings.addAll(monitor.standingAlerts());
            }
        });
        List<GpuMemoryUse> warnings = new ArrayList<>();
        Map<String, Finding.Alert> alerts = new HashMap<>();
        for (Finding finding : findings) {
            switch (finding) {
                case Finding.High high when high.gpu().grantOnly() -> {}
                case Finding.High high -> warnings.add(high.gpu());
                case Finding.Alert alert ->
                    alerts.merge(
                            alert.grantId(),
                            alert,
                            (one, other) -> MOST_SEVERE_FIRST.compare(one, other) <= 0 ? one : other);
            }
        }
        return new Evaluation(warnings, alerts, concern);
    }
}
