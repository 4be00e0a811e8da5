package dev.berth.operator.placement;

import java.time.Instant;

/**
 * A place in the queue. The natural order puts first what is served first: priority, then age, then UID.
 *
 * @param extra it is a pod beyond its gang's minimum, which comes after all others of its priority
 */
public record QueueOrder(int priority, boolean extra, Instant queuedAt, String uid) implements Comparable<QueueOrder> {
    public QueueOrder(int priority, Instant queuedAt, String uid) {
        this(priority, false, queuedAt, uid);
    }

    @Override
    public int compareTo(QueueOrder other) {
        if (priority != other.priority) {
            return Integer.compare(other.priority, priority);
        }
        if (extra != other.extra) {
            return extra ? 1 : -1;
        }
        int byAge = queuedAt.compareTo(other.queuedAt);
        return byAge != 0 ? byAge : uid.compareTo(other.uid);
    }
}
