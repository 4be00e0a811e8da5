package dev.berth.agent.admission;

import dev.berth.agent.gpu.GpuSnapshot;
import java.time.Duration;
import java.util.HashMap;
import java.util.Map;
import java.util.Set;

/**
 * Finds the bookings whose pods have run without the pod watch ever showing them, because that watch is behind. Such a
 * booking is kept for a while, since the operator takes its release to mean that no record of the exit will come.
 */
public final class UnseenPodTracker {
    private static final Duration POD_WATCH_TIMEOUT = Duration.ofSeconds(30);

    private final Map<String, Duration> lastRanAt = new HashMap<>();

    /** Takes the IDs of the grants whose pods the watch has shown, and returns those of the bookings to keep. */
    public Set<String> update(GrantLedger ledger, Set<String> shown, GpuSnapshot snapshot, Duration now) {
        ledger.bookings().stream()
                .filter(booking -> snapshot.processesOf(booking).findAny().isPresent())
                .forEach(booking -> lastRanAt.put(booking.id(), now));
        lastRanAt.keySet().removeAll(shown);
        lastRanAt.values().removeIf(time -> time.plus(POD_WATCH_TIMEOUT).compareTo(now) < 0);
        return Set.copyOf(lastRanAt.keySet());
    }
}
