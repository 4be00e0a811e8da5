package dev.berth.agent.phase;

import java.time.Duration;
import java.util.OptionalDouble;
import java.util.OptionalLong;
import org.jspecify.annotations.Nullable;

/** A counter's growth per second, over a span long enough for it to have moved. */
public final class Rate {
    private static final double SHORTEST_SPAN_S = 0.4;

    private @Nullable Duration from;
    private long base;
    private OptionalDouble rate = OptionalDouble.empty();

    /** Across a wrap or a reset, the last rate stands. */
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
