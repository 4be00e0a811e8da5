package dev.berth.operator.placement;

import java.time.Instant;

/** A place in the queue. The natural order puts first what is served first: priority, then age, then UID. */
public record QueueOrder(int priority, Instant queuedAt, String uid) implements Comparable<QueueOrder> {
    @Override
    public int compareTo(QueueOrder other) {
        if (priority != other.priority) {
            return Integer.compare(other.priority, priority);
        }
        int byAge = queuedAt.compareTo(other.queuedAt);
        return byAge != 0 ? byAge : uid.compareTo(other.uid);
    }
}
