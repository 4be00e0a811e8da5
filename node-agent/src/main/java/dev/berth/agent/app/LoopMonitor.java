package dev.berth.agent.app;

import java.time.Duration;
import java.util.function.Supplier;
import org.jspecify.annotations.Nullable;

/** Tells whether the agent's loop is stuck. Only the loop's own work counts, and not the time in which it waits. */
final class LoopMonitor {
    private static final Duration LIMIT = Duration.ofSeconds(60);

    private final Supplier<Duration> uptime;
    private volatile @Nullable Duration busySince;

    LoopMonitor(Supplier<Duration> uptime) {
        this.uptime = uptime;
    }

    /** Runs a piece of the loop's work. */
    <T> T run(Supplier<T> work) {
        busySince = uptime.get();
        try {
            return work.get();
        } finally {
            busySince = null;
        }
    }

    boolean isStuck() {
        Duration since = busySince;
        return since != null && uptime.get().minus(since).compareTo(LIMIT) >= 0;
    }
}
