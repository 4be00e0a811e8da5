package dev.berth.replay;

import java.time.Duration;
import java.util.Optional;
import java.util.OptionalDouble;
import java.util.OptionalInt;

/**
 * One row of a log.
 *
 * @param time since 1970 in the log's own zone, or since the first midnight if the order of its dates is unclear
 */
record LogRow(
        long line,
        Optional<Duration> time,
        OptionalInt index,
        Optional<String> identity,
        Model model,
        Readings readings) {
    /** What the row says of the GPU itself. */
    record Model(Optional<String> name, ModelLimits stated, OptionalDouble presentPowerLimitW) {
        /** The present power limit comes last, because an administrator may have lowered it. */
        ModelLimits limits() {
            return stated.or(name.flatMap(ModelLimits::named).orElse(ModelLimits.UNKNOWN))
                    .or(new ModelLimits(presentPowerLimitW, OptionalDouble.empty()));
        }
    }

    record Readings(
            OptionalDouble utilizationPercent,
            OptionalDouble powerW,
            OptionalDouble instantPowerW,
            OptionalDouble clockMHz) {}
}
