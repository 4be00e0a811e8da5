package dev.berth.agent.watchdog;

import dev.berth.api.Alarm;
import dev.berth.api.CheckpointReport;
import dev.berth.api.DisruptionCause;
import java.time.Duration;
import java.util.Comparator;
import java.util.Optional;
import java.util.stream.Stream;

/** The watchdog's one request to one pod in one episode. */
public record Plea(String id, Finding.Call call, boolean evicts, Duration since) {
    private static final String PREFIX = "watchdog-";
    private static final Duration LONGEST_HOLD = Duration.ofSeconds(1);
    private static final long EXACT_SECONDS = 32;

    public static String idFrom(String unique) {
        return PREFIX + unique;
    }

    /** Whether the report is of a signal that the watchdog sent. */
    public static boolean wasSent(CheckpointReport report) {
        return report.id().startsWith(PREFIX) && report.signalledAt() != null;
    }

    /** A Job would take an exit 0 for completion, so the operator gets a moment to prevent that before the signal goes. */
    public boolean isHeld(Ward ward, Duration now) {
        Duration hold = call.timeLeft()
                .map(left -> left.dividedBy(4))
                .filter(share -> share.compareTo(LONGEST_HOLD) < 0)
                .orElse(LONGEST_HOLD);
        return ward.trackedByJob() && now.minus(since).compareTo(hold) < 0;
    }

    public Alarm pressure() {
        return new Alarm(id, DisruptionCause.MemoryPressure, call.words(), null);
    }

    /** Each change is a write, so the time only falls, and a long one falls by halves. */
    public Alarm overrun(Finding.Call latest, Optional<Alarm> before) {
        Optional<Long> seconds = Stream.concat(
                        latest
                                .timeLeft()
                                .map(Duration::toSeconds)
                                .map(left -> left > EXACT_SECONDS ? Long.highestOneBit(left) : left)
                                .stream(),
                        before.map(Alarm::secondsToFull).stream())
                .min(Comparator.naturalOrder());
        return new Alarm(id, DisruptionCause.VramOverrun, latest.words(), seconds.orElse(null));
    }
}
