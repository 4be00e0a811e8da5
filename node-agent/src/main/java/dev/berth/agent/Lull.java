package dev.berth.agent;

import dev.berth.agent.gpu.Glance;
import dev.berth.agent.ledger.Card;
import java.time.Duration;
import java.util.Collections;
import java.util.List;
import java.util.Optional;
import java.util.stream.IntStream;

/** The time after a pass in which a glance stands in for the next, as long as no card's used memory moves. */
record Lull(List<Card> cards, Duration poll, Duration until) {
    /** The wait for the next poll; empty if this one must be a pass. */
    Optional<Duration> next(List<Glance> glances, Duration now) {
        boolean holds = now.compareTo(until) < 0
                && !glances.isEmpty()
                && glances.size() == cards.size()
                && IntStream.range(0, cards.size())
                        .allMatch(i -> glances.get(i).usedMiB()
                                == cards.get(i).memory().usedMiB());
        return holds ? Optional.of(Collections.min(List.of(poll, until.minus(now)))) : Optional.empty();
    }
}
