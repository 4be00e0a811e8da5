package dev.berth.agent.gpu.nvml;

import java.time.Duration;
import java.util.Optional;
import java.util.concurrent.Future;
import java.util.function.Supplier;
import org.jspecify.annotations.Nullable;

/**
 * A query that each poll repeats on one GPU. If the GPU is slow or busy, the poll goes on with the previous answer and a
 * later poll picks the new one up. One GPU therefore does not delay the others.
 */
final class RepeatedQuery<T> {
    /** An answer, and how many polls ago its query was started. */
    record Answer<T>(T value, int age) {}

    private final GpuExecutor executor;
    private @Nullable Future<Optional<T>> pending;
    private int pendingAge;
    private Optional<Answer<T>> latest = Optional.empty();
    private boolean first = true;
    private long waitUntilNanos;

    RepeatedQuery(GpuExecutor executor) {
        this.executor = executor;
    }

    /** Begins a poll. It starts the query, unless the previous one is still under way. */
    void start(Supplier<T> query, NvmlTimeouts timeouts) {
        pendingAge++;
        latest = latest.map(answer -> new Answer<>(answer.value(), answer.age() + 1));
        waitUntilNanos = System.nanoTime();
        collect();
        if (pending == null) {
            // The first poll has no earlier answer to go on with, so it waits for as long as a query may take.
            Duration wait = first ? timeouts.query() : timeouts.poll();
            waitUntilNanos += executor.isIdle() ? wait.toNanos() : 0;
            pending = executor.submit(() -> answerInTime(query, timeouts.query()), timeouts.query());
            pendingAge = 0;
            first = false;
        }
    }

    /** Ends the poll, and returns the latest answer. It is empty if the GPU has not answered in time. */
    Optional<Answer<T>> finish() {
        collect();
        if (pending != null && executor.isOverdue()) {
            latest = Optional.empty();
        }
        return latest;
    }

    private void collect() {
        Future<Optional<T>> awaited = pending;
        if (awaited == null) {
            return;
        }
        // The field is cleared first, so that a query which has thrown is not awaited again.
        pending = null;
        Optional<Optional<T>> result = GpuExecutor.await(awaited, waitUntilNanos);
        if (result.isPresent()) {
            latest = result.get().map(value -> new Answer<>(value, pendingAge));
        } else {
            pending = awaited;
        }
    }

    private static <T> Optional<T> answerInTime(Supplier<T> query, Duration limit) {
        long startNanos = System.nanoTime();
        T value = query.get();
        return System.nanoTime() - startNanos <= limit.toNanos() ? Optional.of(value) : Optional.empty();
    }
}
