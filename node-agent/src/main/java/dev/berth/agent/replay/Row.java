package dev.berth.agent.replay;

import java.time.Duration;
import java.util.Optional;
import java.util.OptionalDouble;
import java.util.OptionalInt;

/**
 * One row of a log.
 *
 * @param time since 1970 in the log's own zone, or since the first midnight if the order of its dates is unclear
 */
record Row(
        long line,
        Optional<Duration> time,
        OptionalInt index,
        Optional<String> identity,
        Model model,
        Readings readings) {
    /** What the row says of the GPU itself. */
    record Model(Optional<String> name, GpuLimits stated, OptionalDouble presentPowerLimitW) {
        /** The present power limit comes last, because an administrator may have lowered it. */
        GpuLimits limits() {
            return stated.or(name.flatMap(GpuLimits::named).orElse(GpuLimits.UNKNOWN))
                    .or(new GpuLimits(presentPowerLimitW, OptionalDouble.empty()));
        }
    }

    record Readings(
            OptionalDouble utilizationPercent,
            OptionalDouble powerW,
            OptionalDouble instantPowerW,
            OptionalDouble clockMHz) {}
}
