package dev.berth.operator.binding;

import java.time.Duration;
import java.time.Instant;

/** Tells whether pods are being admitted, so that mirrors and events, which no pod waits for, can give way to that. */
public final class AdmissionActivity {
    private static final Duration QUIET = Duration.ofMillis(250);
    private static final Duration LONGEST_DELAY = Duration.ofMinutes(1);

    private volatile Instant lastAt = Instant.EPOCH;

    public void note(Instant now) {
        lastAt = now;
    }

    /** Whether a write that became due at this time should wait a little longer. Any thread may ask. */
    public boolean shouldYield(Instant due, Instant now) {
        return Duration.between(lastAt, now).abs().compareTo(QUIET) < 0
                && Duration.between(due, now).abs().compareTo(LONGEST_DELAY) < 0;
    }
}
