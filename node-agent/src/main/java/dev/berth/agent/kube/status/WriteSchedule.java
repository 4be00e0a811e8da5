package dev.berth.agent.kube.status;

import static java.util.Objects.requireNonNullElse;

import dev.berth.request.Comparables;
import java.time.Duration;
import java.util.Collections;
import java.util.List;
import java.util.Optional;
import org.jspecify.annotations.Nullable;

/** Says when a changed status is written. Times are read from a clock that never steps. */
public final class WriteSchedule {
    /**
     * Memory that is being freed is gone after this delay, and with the default poll the write still comes within a
     * second.
     */
    private static final Duration PLANNING_DELAY = Duration.ofMillis(400);

    private static final Duration DRIFT_INTERVAL = Duration.ofSeconds(30);
    private static final Duration FIRST_RETRY = Duration.ofMillis(100);
    private static final Duration LONGEST_RETRY = Duration.ofSeconds(2);

    private Duration driftDue = Duration.ZERO;
    private @Nullable Duration planningDue;
    private Duration retryDue = Duration.ZERO;
    private Duration retryDelay = FIRST_RETRY;

    /**
     * Returns how long the change must still wait. It is zero for a write now, and empty if there is nothing to write.
     */
    public Optional<Duration> delay(StatusChange change, Duration now) {
        planningDue =
                change == StatusChange.PLANNING ? requireNonNullElse(planningDue, now.plus(PLANNING_DELAY)) : null;
        Optional<Duration> due = switch (change) {
            case NONE -> Optional.empty();
            case DRIFT -> Optional.of(driftDue);
            case PLANNING -> Optional.ofNullable(planningDue);
            case DECISION -> Optional.of(now);
        };
        return due.map(at -> Collections.max(List.of(at, retryDue, now)).minus(now));
    }

    public void written(Duration now) {
        driftDue = now.plus(DRIFT_INTERVAL);
        planningDue = null;
        retryDelay = FIRST_RETRY;
    }

    public void failed(Duration now) {
        retryDue = now.plus(retryDelay);
        retryDelay = Comparables.min(retryDelay.multipliedBy(2), LONGEST_RETRY);
    }
}
