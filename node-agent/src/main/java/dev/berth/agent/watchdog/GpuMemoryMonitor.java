package dev.berth.agent.watchdog;

import static java.util.Objects.requireNonNullElse;

import dev.berth.api.PowerPolicySpec;
import java.time.Duration;
import java.util.ArrayList;
import java.util.HashMap;
import java.util.HashSet;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import java.util.Set;
import java.util.stream.Collectors;

/** Follows one GPU's memory over time, and finds the warnings, dangers and overruns on it. */
final class GpuMemoryMonitor {
    /** Memory that has moved by no more than this counts as flat. */
    static final long NOISE_MIB = 16;

    /** A threshold acts again only after use has fallen below this fraction of it. */
    private static final double REARM = 0.9;

    /** How long a pod may be over its grant, unless the GPU is in danger. */
    private static final Duration OVERRUN_TOLERATED = Duration.ofSeconds(3);

    private static final Duration DANGER = Duration.ofSeconds(30);

    /**
     * After a pod has exceeded its grant, its neighbours rely on its eviction for this long without the operator's
     * confirmation.
     */
    private static final Duration EVICTION_EXPECTED = Duration.ofSeconds(5);

    private static final Duration FORECAST_LASTS = Duration.ofSeconds(10);

    /** How long before a GPU is expected to turn critical its pods' checkpoint requests are stored. */
    private static final Duration PREPARATION = Duration.ofSeconds(5);

    /** Further below the critical level than this, growth usually stops in time, and no request is stored. */
    private static final int PREPARATION_PERCENT = 10;

    private record Excess(Duration since, long peakMiB, boolean reported) {}

    private final MemoryTrend unmanaged = new MemoryTrend();
    private final Map<String, MemoryTrend> trends = new HashMap<>();
    private final Map<String, StartupBaseline> baselines = new HashMap<>();
    private final Map<String, Excess> excesses = new HashMap<>();
    private final Set<String> alerted = new HashSet<>();
    private boolean warned;
    private boolean wasCritical;
    private Duration forecastUntil = Duration.ZERO;
    private Duration approachingUntil = Duration.ZERO;
    private List<Finding> alerts = List.of();

    List<Finding> update(GpuMemoryUse gpu, PowerPolicySpec.Watchdog settings, Duration now) {
        long criticalMiB = gpu.mibAt(settings.criticalPercent());
        updateTrends(gpu, criticalMiB, now);
        boolean packed = isPackedWithinGrants(gpu, now);
        long dangerMiB = dangerMiB(gpu, criticalMiB);
        boolean critical = !packed && gpu.usedMiB() >= dangerMiB;
        Optional<Duration> timeLeft = timeToFill(gpu, gpu.pods(), now);
        List<Finding> findings = new ArrayList<>();
        gpu.pods().forEach(pod -> overrun(gpu, pod, critical, timeLeft, now).ifPresent(findings::add));
        // A pod that is being evicted for an overrun will not fill the GPU, so its growth disturbs no neighbour.
        List<GpuMemoryUse.PodUse> staying = gpu.pods().stream()
                .filter(pod -> settings.overrun() != PowerPolicySpec.Overrun.Evict || !isAboutToBeEvicted(pod, now))
                .toList();
        updateEpisode(gpu, critical, timeToFill(gpu, staying, now), settings, now);
        alerted.forEach(grantId -> findings.add(new Finding.Pressure(gpu, grantId, timeLeft)));
        if (!critical && reachesSoon(gpu, staying, dangerMiB, now)) {
            approachingUntil = now.plus(PREPARATION);
        }
        gpu.pods().stream()
                .filter(pod -> now.compareTo(approachingUntil) < 0 && pod.usedMiB() > 0 && !pod.isOver())
                .forEach(pod -> findings.add(new Finding.Approaching(gpu, pod.grantId())));
        alerts = List.copyOf(findings);

        boolean high = !packed && gpu.percent() >= settings.warnPercent();
        if (high && !warned) {
            findings.add(new Finding.High(gpu));
        }
        warned = high || (warned && gpu.percent() >= settings.warnPercent() * REARM);
        return findings;
    }

    /**
     * Returns the last alerts. They stand while the GPU does not answer, so that its next answer raises no new ones.
     */
    List<Finding> standingAlerts() {
        return alerts;
    }

    Watchdog.Concern concern(Duration now) {
        if (now.compareTo(approachingUntil) < 0
                || excesses.values().stream()
                        .anyMatch(excess -> now.minus(excess.since()).compareTo(OVERRUN_TOLERATED) < 0)) {
            return Watchdog.Concern.NEAR_LIMIT;
        }
        return unmanaged.climbs(now) || trends.values().stream().anyMatch(trend -> trend.climbs(now))
                ? Watchdog.Concern.RISING
                : Watchdog.Concern.NONE;
    }

    private void updateTrends(GpuMemoryUse gpu, long criticalMiB, Duration now) {
        Set<String> present =
                gpu.pods().stream().map(GpuMemoryUse.PodUse::grantId).collect(Collectors.toSet());
        trends.keySet().retainAll(present);
        baselines.keySet().retainAll(present);
        excesses.keySet().retainAll(present);
        alerted.retainAll(present);
        unmanaged.add(gpu.unmanagedMiB(), now);
        for (GpuMemoryUse.PodUse pod : gpu.pods()) {
            trendOf(pod).add(pod.usedMiB(), now);
            if (pod.whole() && pod.grantMiB() >= criticalMiB) {
                baselines
                        .computeIfAbsent(pod.grantId(), _ -> new StartupBaseline(pod.activity()))
                        .add(gpu, pod, now);
            } else {
                baselines.remove(pod.grantId());
            }
        }
    }

    private MemoryTrend trendOf(GpuMemoryUse.PodUse pod) {
        return trends.computeIfAbsent(pod.grantId(), _ -> new MemoryTrend());
    }

    /** Whether every pod can have all of its grant and wants no more, however full that makes the GPU. */
    private boolean isPackedWithinGrants(GpuMemoryUse gpu, Duration now) {
        return !gpu.pods().isEmpty()
                && baselines.isEmpty()
                && gpu.pods().stream().noneMatch(GpuMemoryUse.PodUse::isOver)
                && gpu.pods().stream().mapToLong(GpuMemoryUse.PodUse::grantMiB).sum() + gpu.unmanagedMiB()
                        <= gpu.usableMiB()
                && unmanaged.riseMiB() <= NOISE_MIB
                && unmanaged.mibPerSecond(now) == 0;
    }

    /** The use from which a GPU that is not merely packed is critical. */
    private long dangerMiB(GpuMemoryUse gpu, long criticalMiB) {
        return baselines.values().stream()
                .filter(_ -> gpu.pods().stream().noneMatch(GpuMemoryUse.PodUse::isOver))
                .mapToLong(baseline -> baseline.dangerMiB(gpu, criticalMiB))
                .min()
                .orElse(criticalMiB);
    }

    private Optional<Duration> timeToFill(GpuMemoryUse gpu, List<GpuMemoryUse.PodUse> counted, Duration now) {
        List<MemoryGrowth> growths = new ArrayList<>(List.of(MemoryGrowth.endless(unmanaged.mibPerSecond(now))));
        counted.forEach(pod -> growths.add(growthOf(pod, now)));
        return MemoryGrowth.timeToFill(gpu.usableMiB() - gpu.usedMiB(), growths);
    }

    private MemoryGrowth growthOf(GpuMemoryUse.PodUse pod, Duration now) {
        double mibPerSecond = trendOf(pod).mibPerSecond(now);
        StartupBaseline baseline = baselines.get(pod.grantId());
        if (pod.isOver()) {
            return MemoryGrowth.endless(mibPerSecond);
        }
        return baseline == null
                ? new MemoryGrowth(mibPerSecond, (double) (pod.grantMiB() - pod.usedMiB()))
                : MemoryGrowth.endless(baseline.lastingMibPerSecond(now));
    }

    /** Whether the growth that no grant limits is about to take the GPU to this use. */
    private boolean reachesSoon(GpuMemoryUse gpu, List<GpuMemoryUse.PodUse> counted, long mib, Duration now) {
        double mibPerSecond = unmanaged.mibPerSecond(now);
        for (GpuMemoryUse.PodUse pod : counted) {
            StartupBaseline baseline = baselines.get(pod.grantId());
            if (pod.isOver() || (baseline != null && !baseline.isFilling())) {
                mibPerSecond += trendOf(pod).mibPerSecond(now);
            }
        }
        long leftMiB = mib - gpu.usedMiB();
        return leftMiB > 0
                && leftMiB <= gpu.mibAt(PREPARATION_PERCENT)
                && leftMiB <= mibPerSecond * PREPARATION.toSeconds();
    }

    private Optional<Finding> overrun(
            GpuMemoryUse gpu, GpuMemoryUse.PodUse pod, boolean critical, Optional<Duration> timeLeft, Duration now) {
        Excess before = excesses.get(pod.grantId());
        // A reported pod must return to within the grant itself, or it could flap around the tolerance.
        if (!pod.isOver() && (before == null || !before.reported() || pod.usedMiB() <= pod.grantMiB())) {
            excesses.remove(pod.grantId());
            return Optional.empty();
        }
        Excess known = requireNonNullElse(before, new Excess(now, 0, pod.isOnWrongGpu()));
        boolean reported = known.reported()
                || critical
                || now.minus(known.since()).compareTo(OVERRUN_TOLERATED) >= 0
                || isWithin(timeLeft, DANGER);
        long peakMiB = Math.max(known.peakMiB(), pod.usedMiB());
        excesses.put(pod.grantId(), new Excess(known.since(), peakMiB, reported));
        return reported
                ? Optional.of(new Finding.Overrun(gpu, pod.grantId(), timeLeft, pod.grantMiB(), peakMiB))
                : Optional.empty();
    }

    private void updateEpisode(
            GpuMemoryUse gpu,
            boolean critical,
            Optional<Duration> timeLeft,
            PowerPolicySpec.Watchdog settings,
            Duration now) {
        wasCritical = critical || (wasCritical && gpu.percent() >= settings.criticalPercent() * REARM);
        if (!wasCritical && now.compareTo(forecastUntil) >= 0) {
            alerted.clear();
        }
        for (GpuMemoryUse.PodUse pod : gpu.pods()) {
            boolean forecast = isWithin(timeLeft, pod.grace());
            if (pod.usedMiB() > 0 && (critical || forecast)) {
                alerted.add(pod.grantId());
            }
            if (forecast) {
                forecastUntil = now.plus(FORECAST_LASTS);
            }
        }
    }

    private boolean isAboutToBeEvicted(GpuMemoryUse.PodUse pod, Duration now) {
        Excess excess = excesses.get(pod.grantId());
        return excess != null && (pod.leaving() || now.minus(excess.since()).compareTo(EVICTION_EXPECTED) < 0);
    }

    private static boolean isWithin(Optional<Duration> time, Duration limit) {
        return time.filter(left -> left.compareTo(limit) <= 0).isPresent();
    }
}
