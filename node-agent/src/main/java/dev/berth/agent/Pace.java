package dev.berth.agent;

import dev.berth.api.PolicyValues;
import java.time.Duration;
import java.util.Collections;
import java.util.Comparator;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.Set;

/** Says how soon the cards are read again. Somebody waits for each release and each checkpoint, so those hurry it, as does memory that climbs. */
final class Pace {
    enum Urgency {
        CALM,
        CLIMBING,
        CHECKPOINT_PENDING
    }

    private static final Duration CLIMBING = Duration.ofMillis(100);
    private static final Duration QUICK = Duration.ofMillis(50);

    /** Memory that lingers is looked at less and less: every 50 ms for 2.5 s, every 500 ms after 25 s. */
    private static final int LINGER_DIVISOR = 50;

    /** A glance shows no XID, and no process that has taken another's place with the same memory. */
    private static final Duration CALM_LULL = Duration.ofSeconds(5);

    /** The patience with a pod that is over its grant runs out while its memory stands still. */
    private static final Duration CLIMBING_LULL = Duration.ofMillis(500);

    private final Map<String, Duration> drainingSince = new HashMap<>();

    /** How long glances may stand in for passes. */
    static Duration lull(Urgency urgency) {
        return switch (urgency) {
            case CALM -> CALM_LULL;
            case CLIMBING -> CLIMBING_LULL;
            case CHECKPOINT_PENDING -> Duration.ZERO;
        };
    }

    Duration next(PolicyValues policy, Set<String> drainingGrantIds, Urgency urgency, Duration now) {
        Duration calm = Collections.min(List.of(policy.pollInterval(), policy.watchdogInterval()));
        Duration pollInterval = urgency == Urgency.CALM ? calm : Collections.min(List.of(calm, CLIMBING));
        drainingSince.keySet().retainAll(drainingGrantIds);
        drainingGrantIds.forEach(id -> drainingSince.putIfAbsent(id, now));
        Duration wanted = urgency == Urgency.CHECKPOINT_PENDING
                ? QUICK
                : drainingSince.values().stream()
                        .map(since -> now.minus(since).dividedBy(LINGER_DIVISOR))
                        .min(Comparator.naturalOrder())
                        .orElse(pollInterval);
        return Collections.min(List.of(pollInterval, Collections.max(List.of(QUICK, wanted))));
    }
}
