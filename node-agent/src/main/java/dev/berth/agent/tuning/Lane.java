package dev.berth.agent.tuning;

import dev.berth.agent.phase.Seconds;
import java.io.IOException;
import java.time.Duration;
import java.util.List;
import java.util.concurrent.CompletableFuture;
import java.util.concurrent.ExecutorService;
import java.util.concurrent.Future;
import org.jspecify.annotations.Nullable;

/** Applies the newest of the values that it is offered, one at a time and off the caller's thread, because a setter can hang. */
final class Lane<T> {
    private static final double HUNG_S = 5;
    private static final double RETRY_S = 1;

    interface Work<T> {
        /** Returns a line for each part that failed, and throws if the journal has. */
        List<String> apply(T wanted) throws IOException;
    }

    private final String name;
    private final ExecutorService threads;
    private final Work<T> work;
    private Future<List<Trouble>> running = CompletableFuture.completedFuture(List.of());
    private List<Trouble> troubles = List.of();
    private @Nullable T begun;
    private Duration begunAt = Duration.ZERO;

    Lane(String name, ExecutorService threads, Work<T> work) {
        this.name = name;
        this.threads = threads;
        this.work = work;
    }

    /** The same value is applied again only after a failure, or if {@code repeat}, and at most once a second. */
    List<Trouble> offer(T wanted, boolean repeat, Duration now) {
        double ageS = Seconds.between(begunAt, now);
        if (!running.isDone()) {
            return ageS > HUNG_S
                    ? List.of(new Trouble(Trouble.Reason.SettingHangs, "A change to " + name + " has not returned"))
                    : troubles;
        }
        troubles = running.resultNow();
        if (!wanted.equals(begun) || ((repeat || !troubles.isEmpty()) && ageS >= RETRY_S)) {
            begun = wanted;
            begunAt = now;
            running = threads.submit(() -> attempt(wanted));
        }
        return troubles;
    }

    /** The next value is applied even if it is the same. */
    void forget() {
        begun = null;
    }

    boolean hasFinished(T wanted) {
        return running.isDone() && wanted.equals(begun);
    }

    private List<Trouble> attempt(T wanted) {
        try {
            return work.apply(wanted).stream()
                    .map(line -> new Trouble(Trouble.Reason.SettingRefused, line))
                    .toList();
        } catch (IOException e) {
            return List.of(Trouble.ofJournal(e));
        } catch (RuntimeException e) {
            return List.of(new Trouble(Trouble.Reason.SettingRefused, name + ": " + e));
        }
    }
}
