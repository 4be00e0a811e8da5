package dev.berth.agent.checkpoint;

import dev.berth.agent.process.ProcessId;
import java.time.Duration;
import java.time.Instant;
import java.time.temporal.ChronoUnit;
import java.util.Optional;
import java.util.Set;

/** A signal that was sent, and what it takes to see that it was answered. */
public record Delivery(Instant at, Set<ProcessId> processes, Before before) {
    /** The kernel stamps files from a clock that lags by up to a scheduler tick, which is 10 ms at most. */
    private static final Duration STAMP_LAG = Duration.ofMillis(20);

    /** The checkpoint file just before the signal. */
    public sealed interface Before {
        record Seen(Optional<FileStamp> touch) implements Before {}

        /** The agent has restarted since. */
        record Forgotten() implements Before {}
    }

    public boolean acknowledgedBy(FileStamp touch, Instant now) {
        Instant earliest = at.minus(STAMP_LAG);
        Instant modified = touch.modifiedAt();
        return switch (before) {
            // The change is the evidence, so the time may be as coarse as a file system that keeps whole seconds.
            case Before.Seen seen ->
                !seen.touch().equals(Optional.of(touch))
                        && !modified.isBefore(earliest.truncatedTo(ChronoUnit.SECONDS));
            case Before.Forgotten _ -> !modified.isBefore(earliest) && !modified.isAfter(now);
        };
    }
}
