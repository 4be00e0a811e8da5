package dev.berth.cli.shell;

import dev.berth.cli.model.CliException;
import java.time.Duration;
import java.util.function.Predicate;
import java.util.function.Supplier;

/** Waits by asking again, which needs no right to watch. */
public final class Polling {
    private static final Duration FIRST_PAUSE = Duration.ofMillis(100);

    private Polling() {}

    /** The first reading that is good enough, or else the last one in time. */
    public static <T> T until(Duration timeout, Supplier<T> read, Predicate<T> enough) {
        long start = System.nanoTime();
        for (int round = 1; ; round++) {
            T reading = read.get();
            if (enough.test(reading) || System.nanoTime() - start >= timeout.toNanos()) {
                return reading;
            }
            pause(FIRST_PAUSE.multipliedBy(Math.min(1 + round / 4, 10)));
        }
    }

    public static void pause(Duration time) {
        try {
            Thread.sleep(time);
        } catch (InterruptedException _) {
            Thread.currentThread().interrupt();
            throw new CliException("interrupted");
        }
    }
}
