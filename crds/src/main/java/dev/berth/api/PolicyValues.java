package dev.berth.api;

import dev.berth.request.Durations;
import dev.berth.request.InvalidValueException;
import dev.berth.request.Sizes;
import io.fabric8.kubernetes.api.model.IntOrString;
import java.time.Duration;
import java.util.function.Function;

/** The sizes and durations of a PowerPolicy, read from their text. */
public record PolicyValues(long vramHeadroomMiB, Duration pollInterval, Duration watchdogInterval) {
    private static final Duration SHORTEST_INTERVAL = Duration.ofMillis(50);
    private static final Duration LONGEST_INTERVAL = Duration.ofMinutes(1);

    /**
     * Reads the values.
     *
     * @throws InvalidValueException naming the field
     */
    public static PolicyValues of(PowerPolicySpec spec) {
        return new PolicyValues(
                read("spec.vramHeadroom", spec.vramHeadroom(), Sizes::parseMiB),
                read("spec.pollInterval", spec.pollInterval(), PolicyValues::interval),
                read("spec.watchdog.interval", spec.watchdog().interval(), PolicyValues::interval));
    }

    private static Duration interval(String text) {
        Duration interval = Durations.parse(text);
        if (interval.compareTo(SHORTEST_INTERVAL) < 0 || interval.compareTo(LONGEST_INTERVAL) > 0) {
            throw new InvalidValueException("is out of range; write a duration from 50ms to 1m, such as 500ms");
        }
        return interval;
    }

    private static <T> T read(String field, IntOrString value, Function<String, T> reader) {
        String text = String.valueOf(value.getValue());
        try {
            return reader.apply(text);
        } catch (InvalidValueException e) {
            throw new InvalidValueException(e.about(field, text));
        }
    }
}
