package dev.berth.operator.loop;

import java.time.Duration;
import java.util.Collections;
import java.util.List;

/** When the next round is due. Times are spans since any fixed start. */
final class Pace {
    private static final Duration TICK = Duration.ofMillis(500);

    /** About as long as a grant takes to be answered, and its pod to be bound. */
    private static final Duration ADMISSION = Duration.ofMillis(100);

    /** Deciding rounds takes at most a quarter of the loop's time, for as long as each is shorter than a tick. */
    private static final int REST_FACTOR = 3;

    private Duration rested = Duration.ZERO;
    private Duration tick = Duration.ZERO;
    private Duration admitted = Duration.ZERO;
    private boolean changed;

    void changed() {
        changed = true;
    }

    void admittedAt(Duration time) {
        admitted = time.plus(ADMISSION);
    }

    void decided(Duration start, Duration end) {
        changed = false;
        tick = end.plus(TICK);
        rested = end.plus(Collections.min(List.of(end.minus(start), TICK)).multipliedBy(REST_FACTOR));
    }

    /** Soon after a change, but not while it would hold an admission up, unless those go on for a whole tick. */
    Duration due() {
        return Collections.max(List.of(rested, changed ? Collections.min(List.of(admitted, tick)) : tick));
    }

    /** Whether a round would have been decided a tick ago, had nothing held the loop up. */
    boolean isOverdue(Duration time) {
        return time.compareTo(Collections.max(List.of(rested, tick)).plus(TICK)) > 0;
    }
}
