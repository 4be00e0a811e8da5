package dev.berth.agent.watchdog;

import dev.berth.api.PowerPolicySpec;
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

/** Watches all of a node's cards. */
public final class Watchdog {
    private static final Comparator<Finding.Alert> GRAVEST = Comparator.comparing(
                    (Finding.Alert alert) -> !(alert instanceof Finding.Overrun))
            .thenComparing(alert -> alert instanceof Finding.Approaching)
            .thenComparing(alert -> alert.timeLeft().orElse(ChronoUnit.FOREVER.getDuration()));

    /**
     * What one reading of the cards calls for.
     *
     * @param alerts the gravest for each grant ID, so that a pod on several cards checkpoints once
     * @param restless the next reading should come soon
     */
    public record Verdict(List<CardUse> warnings, Map<String, Finding.Alert> alerts, boolean restless) {
        /** The IDs of the grants whose pods should checkpoint now. */
        public Set<String> inDanger() {
            return alerts.values().stream()
                    .filter(alert -> !(alert instanceof Finding.Approaching))
                    .map(Finding.Alert::grantId)
                    .collect(Collectors.toSet());
        }
    }

    private final Map<String, CardWatch> watches = new HashMap<>();

    /** {@code silent} are the UUIDs of the cards that gave no reading this time. */
    public Verdict look(List<CardUse> cards, Set<String> silent, PowerPolicySpec.Watchdog settings, Duration now) {
        List<Finding> findings = new ArrayList<>();
        boolean restless = false;
        for (CardUse card : cards) {
            CardWatch watch = watches.computeIfAbsent(card.uuid(), _ -> new CardWatch());
            findings.addAll(watch.look(card, settings, now));
            restless |= watch.isRestless(now);
        }
        silent.stream()
                .flatMap(uuid -> Stream.ofNullable(watches.get(uuid)))
                .forEach(watch -> findings.addAll(watch.standingAlerts()));
        List<CardUse> warnings = new ArrayList<>();
        Map<String, Finding.Alert> alerts = new HashMap<>();
        for (Finding finding : findings) {
            switch (finding) {
                case Finding.High high -> warnings.add(high.card());
                case Finding.Alert alert ->
                    alerts.merge(
                            alert.grantId(), alert, (one, other) -> GRAVEST.compare(one, other) <= 0 ? one : other);
            }
        }
        return new Verdict(warnings, alerts, restless);
    }
}
