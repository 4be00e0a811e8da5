package dev.berth.agent.power.tuning;

import dev.berth.agent.telemetry.phase.Seconds;
import java.io.IOException;
import java.time.Duration;
import java.util.List;
import java.util.concurrent.CompletableFuture;
import java.util.concurrent.Executor;
import java.util.concurrent.Future;
import org.jspecify.annotations.Nullable;

/**
 * Applies the newest of the values that it is offered. It does so on an executor and one value at a time, because a
 * change can hang.
 */
final class LatestValueWorker<T> {
    private static final double HUNG_S = 5;
    private static final double RETRY_S = 1;

    interface Work<T> {
        /**
         * Applies the value, and returns a line for each part that failed. It throws if the journal cannot be written.
         */
        List<String> apply(T wanted) throws IOException;
    }

    private final String name;
    private final Executor executor;
    private final Work<T> work;
    private Future<List<TuningError>> running = CompletableFuture.completedFuture(List.of());
    private List<TuningError> errors = List.of();
    private @Nullable T begun;
    private Duration begunAt = Duration.ZERO;

    LatestValueWorker(String name, Executor executor, Work<T> work) {
        this.name = name;
        this.executor = executor;
        this.work = work;
    }

    /**
     * Starts applying the value unless that is under way, and returns the errors of the last try. An unchanged value is
     * applied again only after a failure or if {@code repeat} is set, and at most once a second.
     */
    List<TuningError> offer(T wanted, boolean repeat, Duration now) {
        double ageS = Seconds.between(begunAt, now);
        if (!running.isDone()) {
            return ageS > HUNG_S
                    ? List.of(new TuningError(
                            TuningError.Reason.SettingHangs, "A change to " + name + " has not returned"))
                    : errors;
        }
        errors = running.resultNow();
        if (!wanted.equals(begun) || ((repeat || !errors.isEmpty()) && ageS >= RETRY_S)) {
            begun = wanted;
            begunAt = now;
            running = CompletableFuture.supplyAsync(() -> attempt(wanted), executor);
        }
        return errors;
    }

    /** Makes the next offer apply its value even if that has not changed. */
    void forget() {
        begun = null;
    }

    boolean hasFinished(T wanted) {
        return running.isDone() && wanted.equals(begun);
    }

    private List<TuningError> attempt(T wanted) {
        try {
            return work.apply(wanted).stream()
                    .map(line -> new TuningError(TuningError.Reason.SettingRefused, line))
                    .toList();
        } catch (IOException e) {
            return List.of(TuningError.ofJournal(e));
        } catch (RuntimeException e) {
            return List.of(new TuningError(TuningError.Reason.SettingRefused, name + ": " + e));
        }
    }
}
