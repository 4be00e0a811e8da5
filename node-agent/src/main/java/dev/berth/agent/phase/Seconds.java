package dev.berth.agent.phase;

import java.time.Duration;

/** Durations as the numbers that rates and budgets are reckoned in. */
public final class Seconds {
    private Seconds() {}

    public static double between(Duration from, Duration to) {
        return (to.toNanos() - from.toNanos()) / 1e9;
    }

    public static Duration toDuration(double seconds) {
        return Duration.ofNanos(Math.round(seconds * 1e9));
    }
}
