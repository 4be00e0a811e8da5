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
    /** A threshold is armed again below this share of itself. */
    private static final double REARM = 0.9;

    /** How long a pod may be over its grant, unless the card is in danger. */
    private static final Duration OVERRUN_PATIENCE = Duration.ofSeconds(3);

    private static final Duration DANGER = Duration.ofSeconds(30);

    /** How long after an offender went over its neighbours rely on an eviction that the operator has not confirmed. */
    private static final Duration EVICTION_EXPECTED = Duration.ofSeconds(5);

    private static final Duration FORECAST_LASTS = Duration.ofSeconds(10);
    private static final long FOREIGN_NOISE_MIB = 16;

    private record Excess(Duration since, long peakMiB, boolean named) {}

    private final Trend foreign = new Trend();
    private final Map<String, Trend> trends = new HashMap<>();
    private final Map<String, Excess> excesses = new HashMap<>();
    private final Set<String> alerted = new HashSet<>();
    private boolean warned;
    private boolean wasCritical;
    private Duration forecastUntil = Duration.ZERO;
    private List<Finding> alerts = List.of();

    List<Finding> look(CardUse card, PowerPolicySpec.Watchdog settings, Duration now) {
        follow(card, now);
        boolean packed = isMerelyPacked(card, now);
        boolean critical = !packed && card.percent() >= settings.criticalPercent();
        Optional<Duration> timeLeft = timeToFill(card, card.tenants(), settings, now);
        List<Finding> findings = new ArrayList<>();
        card.tenants()
                .forEach(
                        tenant -> overrun(card, tenant, critical, timeLeft, now).ifPresent(findings::add));
        updateEpisode(card, critical, settings, now);
        alerted.forEach(grantId -> findings.add(new Finding.Pressure(card, grantId, timeLeft)));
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
        return foreign.climbs(now)
                || trends.values().stream().anyMatch(trend -> trend.climbs(now))
                || excesses.values().stream()
                        .anyMatch(excess -> now.minus(excess.since()).compareTo(OVERRUN_PATIENCE) < 0);
    }

    private void follow(CardUse card, Duration now) {
        Set<String> present =
                card.tenants().stream().map(CardUse.Tenant::grantId).collect(Collectors.toSet());
        trends.keySet().retainAll(present);
        excesses.keySet().retainAll(present);
        alerted.retainAll(present);
        foreign.add(card.foreignMiB(), now);
        card.tenants().forEach(tenant -> trendOf(tenant).add(tenant.usedMiB(), now));
    }

    private Trend trendOf(CardUse.Tenant tenant) {
        return trends.computeIfAbsent(tenant.grantId(), _ -> new Trend());
    }

    /** Whether every pod can have all of its grant and wants no more, however full that makes the card. */
    private boolean isMerelyPacked(CardUse card, Duration now) {
        return !card.tenants().isEmpty()
                && card.tenants().stream().noneMatch(tenant -> tenant.whole() || tenant.isOver())
                && card.tenants().stream().mapToLong(CardUse.Tenant::grantMiB).sum() + card.foreignMiB()
                        <= card.usableMiB()
                && foreign.riseMiB() <= FOREIGN_NOISE_MIB
                && foreign.mibPerSecond(now) == 0;
    }

    private Optional<Duration> timeToFill(
            CardUse card, List<CardUse.Tenant> counted, PowerPolicySpec.Watchdog settings, Duration now) {
        List<Growth> growths =
                new ArrayList<>(List.of(new Growth(foreign.mibPerSecond(now), Double.POSITIVE_INFINITY)));
        for (CardUse.Tenant tenant : counted) {
            boolean endless = tenant.isOver()
                    || (tenant.whole() && tenant.grantMiB() * 100 >= card.usableMiB() * settings.criticalPercent());
            growths.add(new Growth(
                    trendOf(tenant).mibPerSecond(now),
                    endless ? Double.POSITIVE_INFINITY : (double) (tenant.grantMiB() - tenant.usedMiB())));
        }
        return Growth.timeToFill(card.usableMiB() - card.usedMiB(), growths);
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

    private void updateEpisode(CardUse card, boolean critical, PowerPolicySpec.Watchdog settings, Duration now) {
        // An offender that is being evicted will not fill the card, so its growth disturbs no neighbour.
        List<CardUse.Tenant> staying = card.tenants().stream()
                .filter(tenant -> settings.overrun() != PowerPolicySpec.Overrun.Evict || !isOnItsWayOut(tenant, now))
                .toList();
        Optional<Duration> timeLeft = timeToFill(card, staying, settings, now);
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
