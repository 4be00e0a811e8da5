package dev.berth.agent.replay;

import java.time.Duration;
import java.util.Optional;
import java.util.OptionalDouble;
import java.util.OptionalInt;

/**
 * One line of a log.
 *
 * @param time since 1970 in the log's own zone, or since the first midnight if the order of its dates is unclear
 */
record Row(
        long line,
        Optional<Duration> time,
        OptionalInt index,
        Optional<String> identity,
        Optional<String> name,
        Readings readings) {
    record Readings(
            OptionalDouble utilizationPercent,
            OptionalDouble powerW,
            OptionalDouble instantPowerW,
            OptionalDouble clockMHz) {}
}
