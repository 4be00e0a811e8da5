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

/** The watch on one card: its trends, and the episodes that it is in. */
final class CardWatch {
    /** Memory that has moved by no more than this counts as flat. */
    static final long NOISE_MIB = 16;

    /** A threshold is armed again below this share of itself. */
    private static final double REARM = 0.9;

    /** How long a pod may be over its grant, unless the card is in danger. */
    private static final Duration OVERRUN_PATIENCE = Duration.ofSeconds(3);

    private static final Duration DANGER = Duration.ofSeconds(30);

    /** How long after an offender went over its neighbours rely on an eviction that the operator has not confirmed. */
    private static final Duration EVICTION_EXPECTED = Duration.ofSeconds(5);

    private static final Duration FORECAST_LASTS = Duration.ofSeconds(10);

    /** How long before a GPU is expected to turn critical its pods' checkpoint requests are stored. */
    private static final Duration PREPARATION = Duration.ofSeconds(5);

    /** Further below the critical level than this, growth usually stops in time, and no request is stored. */
    private static final int PREPARATION_PERCENT = 10;

    private record Excess(Duration since, long peakMiB, boolean named) {}

    private final Trend foreign = new Trend();
    private final Map<String, Trend> trends = new HashMap<>();
    private final Map<String, StartupBaseline> baselines = new HashMap<>();
    private final Map<String, Excess> excesses = new HashMap<>();
    private final Set<String> alerted = new HashSet<>();
    private boolean warned;
    private boolean wasCritical;
    private Duration forecastUntil = Duration.ZERO;
    private Duration approachingUntil = Duration.ZERO;
    private List<Finding> alerts = List.of();

    List<Finding> look(CardUse card, PowerPolicySpec.Watchdog settings, Duration now) {
        long criticalMiB = card.mibAt(settings.criticalPercent());
        follow(card, criticalMiB, now);
        boolean packed = isMerelyPacked(card, now);
        long dangerMiB = dangerMiB(card, criticalMiB);
        boolean critical = !packed && card.usedMiB() >= dangerMiB;
        Optional<Duration> timeLeft = timeToFill(card, card.tenants(), now);
        List<Finding> findings = new ArrayList<>();
        card.tenants()
                .forEach(
                        tenant -> overrun(card, tenant, critical, timeLeft, now).ifPresent(findings::add));
        // A pod that is being evicted for an overrun will not fill the GPU, so its growth disturbs no neighbour.
        List<CardUse.Tenant> staying = card.tenants().stream()
                .filter(tenant -> settings.overrun() != PowerPolicySpec.Overrun.Evict || !isOnItsWayOut(tenant, now))
                .toList();
        updateEpisode(card, critical, timeToFill(card, staying, now), settings, now);
        alerted.forEach(grantId -> findings.add(new Finding.Pressure(card, grantId, timeLeft)));
        if (!critical && reachesSoon(card, staying, dangerMiB, now)) {
            approachingUntil = now.plus(PREPARATION);
        }
        card.tenants().stream()
                .filter(tenant -> now.compareTo(approachingUntil) < 0 && tenant.usedMiB() > 0 && !tenant.isOver())
                .forEach(tenant -> findings.add(new Finding.Approaching(card, tenant.grantId())));
        alerts = List.copyOf(findings);

        boolean high = !packed && card.percent() >= settings.warnPercent();
        if (high && !warned) {
            findings.add(new Finding.High(card));
        }
        warned = high || (warned && card.percent() >= settings.warnPercent() * REARM);
        return findings;
    }

    /** A card that does not answer stays in its episodes, so that its next answer starts no new one. */
    List<Finding> standingAlerts() {
        return alerts;
    }

    boolean isRestless(Duration now) {
        return now.compareTo(approachingUntil) < 0
                || foreign.climbs(now)
                || trends.values().stream().anyMatch(trend -> trend.climbs(now))
                || excesses.values().stream()
                        .anyMatch(excess -> now.minus(excess.since()).compareTo(OVERRUN_PATIENCE) < 0);
    }

    private void follow(CardUse card, long criticalMiB, Duration now) {
        Set<String> present =
                card.tenants().stream().map(CardUse.Tenant::grantId).collect(Collectors.toSet());
        trends.keySet().retainAll(present);
        baselines.keySet().retainAll(present);
        excesses.keySet().retainAll(present);
        alerted.retainAll(present);
        foreign.add(card.foreignMiB(), now);
        for (CardUse.Tenant tenant : card.tenants()) {
            trendOf(tenant).add(tenant.usedMiB(), now);
            if (tenant.whole() && tenant.grantMiB() >= criticalMiB) {
                baselines
                        .computeIfAbsent(tenant.grantId(), _ -> new StartupBaseline(tenant.activity()))
                        .add(card, tenant, now);
            } else {
                baselines.remove(tenant.grantId());
            }
        }
    }

    private Trend trendOf(CardUse.Tenant tenant) {
        return trends.computeIfAbsent(tenant.grantId(), _ -> new Trend());
    }

    /** Whether every pod can have all of its grant and wants no more, however full that makes the card. */
    private boolean isMerelyPacked(CardUse card, Duration now) {
        return !card.tenants().isEmpty()
                && baselines.isEmpty()
                && card.tenants().stream().noneMatch(CardUse.Tenant::isOver)
                && card.tenants().stream().mapToLong(CardUse.Tenant::grantMiB).sum() + card.foreignMiB()
                        <= card.usableMiB()
                && foreign.riseMiB() <= NOISE_MIB
                && foreign.mibPerSecond(now) == 0;
    }

    /** The use from which a GPU that is not merely packed is critical. */
    private long dangerMiB(CardUse card, long criticalMiB) {
        return baselines.values().stream()
                .filter(_ -> card.tenants().stream().noneMatch(CardUse.Tenant::isOver))
                .mapToLong(baseline -> baseline.dangerMiB(card, criticalMiB))
                .min()
                .orElse(criticalMiB);
    }

    private Optional<Duration> timeToFill(CardUse card, List<CardUse.Tenant> counted, Duration now) {
        List<Growth> growths = new ArrayList<>(List.of(Growth.endless(foreign.mibPerSecond(now))));
        counted.forEach(tenant -> growths.add(growthOf(tenant, now)));
        return Growth.timeToFill(card.usableMiB() - card.usedMiB(), growths);
    }

    private Growth growthOf(CardUse.Tenant tenant, Duration now) {
        double mibPerSecond = trendOf(tenant).mibPerSecond(now);
        StartupBaseline baseline = baselines.get(tenant.grantId());
        if (tenant.isOver()) {
            return Growth.endless(mibPerSecond);
        }
        return baseline == null
                ? new Growth(mibPerSecond, (double) (tenant.grantMiB() - tenant.usedMiB()))
                : Growth.endless(baseline.lastingMibPerSecond(now));
    }

    /** Whether the growth that no grant limits is about to take the GPU to this use. */
    private boolean reachesSoon(CardUse card, List<CardUse.Tenant> counted, long mib, Duration now) {
        double mibPerSecond = foreign.mibPerSecond(now);
        for (CardUse.Tenant tenant : counted) {
            StartupBaseline baseline = baselines.get(tenant.grantId());
            if (tenant.isOver() || (baseline != null && !baseline.isFilling())) {
                mibPerSecond += trendOf(tenant).mibPerSecond(now);
            }
        }
        long leftMiB = mib - card.usedMiB();
        return leftMiB > 0
                && leftMiB <= card.mibAt(PREPARATION_PERCENT)
                && leftMiB <= mibPerSecond * PREPARATION.toSeconds();
    }

    private Optional<Finding> overrun(
            CardUse card, CardUse.Tenant tenant, boolean critical, Optional<Duration> timeLeft, Duration now) {
        Excess before = excesses.get(tenant.grantId());
        // Once named, it has to come back within the grant itself, or it could flap around the tolerance.
        if (!tenant.isOver() && (before == null || !before.named() || tenant.usedMiB() <= tenant.grantMiB())) {
            excesses.remove(tenant.grantId());
            return Optional.empty();
        }
        Excess known = requireNonNullElse(before, new Excess(now, 0, tenant.strays()));
        boolean named = known.named()
                || critical
                || now.minus(known.since()).compareTo(OVERRUN_PATIENCE) >= 0
                || isWithin(timeLeft, DANGER);
        long peakMiB = Math.max(known.peakMiB(), tenant.usedMiB());
        excesses.put(tenant.grantId(), new Excess(known.since(), peakMiB, named));
        return named
                ? Optional.of(new Finding.Overrun(card, tenant.grantId(), timeLeft, tenant.grantMiB(), peakMiB))
                : Optional.empty();
    }

    private void updateEpisode(
            CardUse card,
            boolean critical,
            Optional<Duration> timeLeft,
            PowerPolicySpec.Watchdog settings,
            Duration now) {
        wasCritical = critical || (wasCritical && card.percent() >= settings.criticalPercent() * REARM);
        if (!wasCritical && now.compareTo(forecastUntil) >= 0) {
            alerted.clear();
        }
        for (CardUse.Tenant tenant : card.tenants()) {
            boolean forecast = isWithin(timeLeft, tenant.grace());
            if (tenant.usedMiB() > 0 && (critical || forecast)) {
                alerted.add(tenant.grantId());
            }
            if (forecast) {
                forecastUntil = now.plus(FORECAST_LASTS);
            }
        }
    }

    private boolean isOnItsWayOut(CardUse.Tenant tenant, Duration now) {
        Excess excess = excesses.get(tenant.grantId());
        return excess != null && (tenant.leaving() || now.minus(excess.since()).compareTo(EVICTION_EXPECTED) < 0);
    }

    private static boolean isWithin(Optional<Duration> time, Duration limit) {
        return time.filter(left -> left.compareTo(limit) <= 0).isPresent();
    }
}
