package dev.berth.agent.watchdog;

import java.time.Duration;
import java.util.ArrayList;
import java.util.List;
import java.util.OptionalLong;

/**
 * Follows the memory of one pod, or of the unmanaged processes. Memory is allocated in steps, so it keeps only the
 * changes.
 */
final class MemoryTrend {
    private static final Duration WINDOW = Duration.ofSeconds(10);
    private static final Duration CLIMB_LASTS = Duration.ofSeconds(3);
    private static final Duration SHORTEST = Duration.ofSeconds(1);
    private static final Duration POLL_SLACK = Duration.ofSeconds(1);

    private record Change(Duration at, long mib) {}

    private final List<Change> changes = new ArrayList<>();
    private OptionalLong lastMiB = OptionalLong.empty();
    private Duration climbsUntil = Duration.ZERO;
    private long riseMiB;

    void add(long mib, Duration now) {
        riseMiB = mib - lastMiB.orElse(mib);
        changes.removeIf(change -> now.minus(change.at()).compareTo(WINDOW) > 0);
        // Memory that swings up and down sets no new high, and does not keep the poll fast.
        if (riseMiB > 0 && changes.stream().allMatch(change -> change.mib() < mib)) {
            climbsUntil = now.plus(CLIMB_LASTS);
        }
        if (mib == 0) {
            changes.clear();
        } else if (riseMiB != 0 || lastMiB.isEmpty()) {
            changes.add(new Change(now, mib));
        }
        lastMiB = OptionalLong.of(mib);
    }

    /** Returns the rise between the last two readings. */
    long riseMiB() {
        return riseMiB;
    }

    boolean climbs(Duration now) {
        return now.compareTo(climbsUntil) < 0;
    }

    /**
     * Returns the smaller slope of the window's two halves, so that one large allocation is no trend. It is zero for
     * one short burst of allocations, and once the next step is long overdue.
     */
    double mibPerSecond(Duration now) {
        if (changes.size() < 3) {
            return 0;
        }
        Change first = changes.getFirst();
        Change middle = changes.get(changes.size() / 2);
        Change last = changes.getLast();
        Duration span = last.at().minus(first.at());
        Duration usualGap = span.dividedBy(changes.size() - 1L);
        if (span.compareTo(SHORTEST) < 0
                || now.minus(last.at()).compareTo(usualGap.multipliedBy(2).plus(POLL_SLACK)) > 0) {
            return 0;
        }
        return Math.max(0, Math.min(slope(first, middle), slope(middle, last)));
    }

    private static double slope(Change from, Change to) {
        return (to.mib() - from.mib())
                * 1000.0
                / Math.max(1, to.at().minus(from.at()).toMillis());
    }
}
