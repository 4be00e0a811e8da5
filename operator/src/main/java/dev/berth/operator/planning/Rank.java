package dev.berth.operator.planning;

import java.time.Instant;
import java.util.Comparator;

/** A place in the queue. The natural order puts first what is served first: priority, then age, then UID. */
public record Rank(int priority, Instant queuedAt, String uid) implements Comparable<Rank> {
    private static final Comparator<Rank> ORDER = Comparator.comparingInt(Rank::priority)
            .reversed()
            .thenComparing(Rank::queuedAt)
            .thenComparing(Rank::uid);

    @Override
    public int compareTo(Rank other) {
        return ORDER.compare(this, other);
    }
}
