package dev.berth.agent.telemetry.phase;

import java.time.Duration;
import java.util.OptionalDouble;
import java.util.OptionalLong;
import org.jspecify.annotations.Nullable;

/** Measures a counter's growth per second, over a span that is long enough for the counter to have moved. */
public final class CounterRate {
    private static final double SHORTEST_SPAN_S = 0.4;

    private @Nullable Duration from;
    private long base;
    private OptionalDouble rate = OptionalDouble.empty();

    /** Returns the rate. If the counter has wrapped or was reset, it repeats the last rate. */
    public OptionalDouble next(Duration now, OptionalLong counter) {
        if (counter.isEmpty()) {
            from = null;
            rate = OptionalDouble.empty();
        } else if (from == null || Seconds.between(from, now) >= SHORTEST_SPAN_S) {
            if (from != null && counter.getAsLong() >= base) {
                rate = OptionalDouble.of((counter.getAsLong() - base) / Seconds.between(from, now));
            }
            from = now;
            base = counter.getAsLong();
        }
        return rate;
    }
}
