package dev.berth.agent.app;

import dev.berth.api.FreezeReport;
import dev.berth.api.GrantAnswer;
import java.time.Duration;
import java.util.List;
import java.util.Optional;
import java.util.concurrent.CompletableFuture;
import org.slf4j.Logger;
import org.slf4j.LoggerFactory;

/** Decides when the frozen pods are thawed without the operator, because Berth is being uninstalled. */
final class FinalThaw {
    private static final Logger LOG = LoggerFactory.getLogger(FinalThaw.class);

    /** An operator that runs creates a lost GpuNode again at once. */
    private static final Duration NODE_TIMEOUT = Duration.ofSeconds(15);

    private final CompletableFuture<Void> done = new CompletableFuture<>();
    private volatile boolean requested;
    private volatile boolean anyPaused;
    private boolean begun;
    /** It is empty until a GpuNode was seen, because only that names the grants of the pods which have yet to start. */
    private Optional<Duration> nodeSeenAt = Optional.empty();

    /** Any thread may ask. */
    boolean hasFrozenPods() {
        return anyPaused;
    }

    /** Any thread may call it. The result is complete once each pod runs or is known not to fit. */
    CompletableFuture<Void> request() {
        requested = true;
        return done;
    }

    /** Returns whether this sync is to thaw the pods that fit. */
    boolean beforeSync(boolean hasGpuNode, Duration now) {
        begun = requested;
        nodeSeenAt = hasGpuNode ? Optional.of(now) : nodeSeenAt;
        return nodeSeenAt
                .filter(seen -> begun || now.minus(seen).compareTo(NODE_TIMEOUT) >= 0)
                .isPresent();
    }

    void afterSync(List<GrantAnswer> bookings) {
        anyPaused = bookings.stream().anyMatch(GrantAnswer::paused);
        if (begun && !done.isDone() && bookings.stream().allMatch(booking -> booking.frozen() || !booking.paused())) {
            for (GrantAnswer booking : bookings) {
                FreezeReport report = booking.freeze();
                if (report != null && report.state() != FreezeReport.State.Refused) {
                    LOG.warn("{} stays frozen: {}", booking.pod().qualifiedName(), report.message());
                }
            }
            done.complete(null);
        }
    }
}
