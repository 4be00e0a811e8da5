package dev.berth.agent.gpu.nvml;

import java.time.Duration;
import java.util.Optional;
import java.util.OptionalLong;
import java.util.concurrent.ExecutionException;
import java.util.concurrent.ExecutorService;
import java.util.concurrent.Executors;
import java.util.concurrent.Future;
import java.util.concurrent.TimeUnit;
import java.util.concurrent.TimeoutException;
import java.util.concurrent.atomic.AtomicInteger;
import java.util.function.Supplier;

/**
 * The thread that makes all calls to one GPU, or to the driver as a whole. An NVML call can hang and cannot be
 * interrupted, so each call has a time limit, after which the executor counts as overdue.
 */
final class GpuExecutor implements AutoCloseable {
    private final ExecutorService thread;
    private final AtomicInteger unfinished = new AtomicInteger();
    private volatile OptionalLong deadlineNanos = OptionalLong.empty();

    GpuExecutor(String name) {
        thread = Executors.newSingleThreadExecutor(
                Thread.ofPlatform().name(name).daemon().factory());
    }

    /** Queues a call. Its time limit runs from its start, and not while it waits for an earlier call. */
    <T> Future<T> submit(Supplier<T> call, Duration limit) {
        unfinished.incrementAndGet();
        return thread.submit(() -> {
            deadlineNanos = OptionalLong.of(System.nanoTime() + limit.toNanos());
            try {
                return call.get();
            } finally {
                deadlineNanos = OptionalLong.empty();
                unfinished.decrementAndGet();
            }
        });
    }

    /** Makes a call and waits for it. The result is empty if the call is late, or if an earlier one has not returned. */
    <T> Optional<T> call(Supplier<T> call, Duration limit) {
        return isIdle() ? await(submit(call, limit), System.nanoTime() + limit.toNanos()) : Optional.empty();
    }

    boolean isIdle() {
        return unfinished.get() == 0;
    }

    boolean isOverdue() {
        OptionalLong deadline = deadlineNanos;
        return deadline.isPresent() && System.nanoTime() - deadline.getAsLong() > 0;
    }

    @Override
    public void close() {
        thread.shutdown();
    }

    /** Returns the call's result, or nothing if it has not come by the deadline. */
    static <T> Optional<T> await(Future<T> result, long deadlineNanos) {
        try {
            return Optional.of(result.get(deadlineNanos - System.nanoTime(), TimeUnit.NANOSECONDS));
        } catch (TimeoutException e) {
            return Optional.empty();
        } catch (InterruptedException e) {
            Thread.currentThread().interrupt();
            return Optional.empty();
        } catch (ExecutionException e) {
            throw new IllegalStateException(e.getCause());
        }
    }
}
