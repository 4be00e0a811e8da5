package dev.berth.operator.loop;

import java.time.Duration;
import java.time.Instant;
import java.time.InstantSource;
import java.util.concurrent.atomic.AtomicInteger;
import java.util.concurrent.locks.LockSupport;

/** Holds back the writes that no pod waits for, while pods are being admitted. */
public final class Lull {
    private static final Duration QUIET = Duration.ofMillis(100);
    private static final Duration LONGEST_DELAY = Duration.ofSeconds(30);

    private final InstantSource clock;
    private final AtomicInteger writing = new AtomicInteger();
    private volatile long quietFromNanos = System.nanoTime();

    public Lull(InstantSource clock) {
        this.clock = clock;
    }

    /** Returns when admissions pause, or when what was due at this time has waited long enough. */
    public void await(Instant due) {
        while ((writing.get() > 0 || quietFromNanos - System.nanoTime() > 0)
                && Duration.between(due, clock.instant()).abs().compareTo(LONGEST_DELAY) < 0
                && !Thread.currentThread().isInterrupted()) {
            LockSupport.parkNanos(QUIET.toNanos() / 4);
        }
    }

    void during(Runnable admission) {
        writing.incrementAndGet();
        try {
            admission.run();
        } finally {
            quietFromNanos = System.nanoTime() + QUIET.toNanos();
            writing.decrementAndGet();
        }
    }
}
