package dev.berth.agent.energy;

import dev.berth.agent.phase.Seconds;
import java.time.Duration;
import java.util.OptionalDouble;
import java.util.OptionalLong;
import org.jspecify.annotations.Nullable;

/** Turns one card's readings into joules: by its counter where it has one, else by its power. */
public final class EnergyMeter {
    /** No card draws this, so a counter that says so has jumped. */
    private static final double IMPOSSIBLE_W = 10_000;

    private OptionalLong counter;
    private OptionalDouble lastW = OptionalDouble.empty();
    private @Nullable Duration lastAt;
    private @Nullable Duration counterAt;
    private double estimatedJoules;

    /** Given the counter as an earlier run last read it in this boot, the time between the runs is counted too. */
    public EnergyMeter(OptionalLong counterMillijoules) {
        counter = counterMillijoules;
    }

    /** The joules since the last reading. */
    public double next(Duration now, OptionalLong counterMillijoules, OptionalDouble powerW) {
        double integrated =
                lastAt != null && lastW.isPresent() ? lastW.getAsDouble() * Seconds.between(lastAt, now) : 0;
        lastAt = now;
        lastW = powerW;
        if (counterMillijoules.isEmpty()) {
            estimatedJoules += integrated;
            return integrated;
        }
        double joules = integrated;
        if (counter.isPresent()) {
            long read = counterMillijoules.getAsLong();
            // A counter that has fallen started again from zero.
            double counted = (read >= counter.getAsLong() ? read - counter.getAsLong() : read) / 1000.0;
            if (counterAt == null || counted <= IMPOSSIBLE_W * (1 + Seconds.between(counterAt, now))) {
                joules = Math.max(0, counted - estimatedJoules);
            }
        }
        counter = counterMillijoules;
        counterAt = now;
        estimatedJoules = 0;
        return joules;
    }

    /** The reading up to which all has been counted. Empty while the count goes by power. */
    public OptionalLong counterMillijoules() {
        return estimatedJoules > 0 ? OptionalLong.empty() : counter;
    }
}
