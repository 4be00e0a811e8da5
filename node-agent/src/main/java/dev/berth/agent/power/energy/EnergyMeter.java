package dev.berth.agent.power.energy;

import dev.berth.agent.telemetry.phase.Seconds;
import java.time.Duration;
import java.util.OptionalDouble;
import java.util.OptionalLong;
import org.jspecify.annotations.Nullable;

/** Turns one GPU's readings into joules. It uses the GPU's energy counter if there is one, and else its power. */
public final class EnergyMeter {
    /** No GPU draws this much, so a counter that implies it has jumped. */
    private static final double IMPOSSIBLE_W = 10_000;

    private OptionalLong counter;
    private OptionalDouble lastW = OptionalDouble.empty();
    private @Nullable Duration lastAt;
    private @Nullable Duration counterAt;
    private double estimatedJoules;

    /**
     * Starts from the counter as an earlier run of the agent last read it, so that the time between the runs is counted
     * too.
     */
    public EnergyMeter(OptionalLong counterMillijoules) {
        counter = counterMillijoules;
    }

    /** Returns the joules since the last reading. */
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

    /**
     * Returns the counter's value up to which all energy has been counted. It is empty while energy is estimated from
     * power.
     */
    public OptionalLong counterMillijoules() {
        return estimatedJoules > 0 ? OptionalLong.empty() : counter;
    }
}
