package dev.berth.agent.telemetry.phase;

import java.time.Duration;

/** Converts between durations and seconds, in which rates and budgets are calculated. */
public final class Seconds {
    private Seconds() {}

    public static double between(Duration from, Duration to) {
        return (to.toNanos() - from.toNanos()) / 1e9;
    }

    public static Duration toDuration(double seconds) {
        return Duration.ofNanos(Math.round(seconds * 1e9));
    }
}
