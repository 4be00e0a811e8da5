package dev.berth.agent.checkpoint;

import dev.berth.agent.host.FileStamp;
import java.time.Duration;
import java.time.Instant;
import java.time.temporal.ChronoUnit;
import java.util.Map;
import java.util.Optional;

/**
 * Tells the files that a job touched after a signal from those that it touched before.
 *
 * @param before the files just before the signal, by name; empty if an earlier run of the agent sent the signal
 */
record FileBaseline(Instant signalledAt, Optional<Map<String, FileStamp>> before) {
    /** The kernel stamps files from a clock that lags by up to a scheduler tick, which is 10 ms at most. */
    private static final Duration STAMP_LAG = Duration.ofMillis(20);

    boolean isFresh(String name, FileStamp stamp, Instant now) {
        Instant earliest = signalledAt.minus(STAMP_LAG);
        Instant modified = stamp.modifiedAt();
        if (before.isEmpty()) {
            return !modified.isBefore(earliest) && !modified.isAfter(now);
        }
        // The change is the evidence, so the time may be as coarse as a file system that keeps whole seconds.
        return !stamp.equals(before.get().get(name)) && !modified.isBefore(earliest.truncatedTo(ChronoUnit.SECONDS));
    }
}
