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
import java.util.stream.Stream;

/** Runs a {@link GpuMemoryMonitor} for each GPU, and merges their findings. */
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

    private final Map<String, GpuMemoryMonitor> monitors = new HashMap<>();

    /** Evaluates one snapshot. {@code unresponsive} has the UUIDs of the GPUs that gave no reading. */
    public Evaluation evaluate(
            List<GpuMemoryUse> gpus, Set<String> unresponsive, PowerPolicySpec.Watchdog settings, Duration now) {
        List<Finding> findings = new ArrayList<>();
        Concern concern = Concern.NONE;
        Set<String> measured = gpus.stream().map(GpuMemoryUse::uuid).collect(Collectors.toSet());
        monitors.keySet()
                .removeIf(
                        key -> !measured.contains(key) && unresponsive.stream().noneMatch(key::startsWith));
        for (GpuMemoryUse gpu : gpus) {
            GpuMemoryMonitor monitor = monitors.computeIfAbsent(gpu.uuid(), _ -> new GpuMemoryMonitor());
            findings.addAll(monitor.update(gpu, settings, now));
            concern = Comparables.max(concern, monitor.concern(now));
        }
        unresponsive.stream()
                .flatMap(uuid -> Stream.ofNullable(monitors.get(uuid)))
                .forEach(monitor -> findings.addAll(monitor.standingAlerts()));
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
