package dev.berth.agent.nvml;

import java.time.Duration;
import java.util.Optional;
import java.util.concurrent.CompletableFuture;
import java.util.concurrent.ExecutionException;
import java.util.concurrent.ExecutorService;
import java.util.concurrent.Executors;
import java.util.concurrent.Future;
import java.util.concurrent.TimeUnit;
import java.util.concurrent.TimeoutException;
import java.util.function.Supplier;

/**
 * A thread for calls that may never return, and that cannot be interrupted. A call that is late holds its caller up
 * once. After that nobody waits for this lane until one of its calls has been in time.
 */
final class Lane implements AutoCloseable {
    private final ExecutorService thread;
    private Future<?> last = CompletableFuture.completedFuture(null);
    private volatile boolean lastWasSlow;

    Lane(String name) {
        this.thread = Executors.newSingleThreadExecutor(
                Thread.ofPlatform().name(name).daemon().factory());
    }

    /** Starts the call, unless the last one still hangs. The result waits for the answer, and is empty if that is late. */
    <T> Supplier<Optional<T>> start(Supplier<T> call, Duration patience) {
        if (!last.isDone()) {
            return Optional::empty;
        }
        boolean trusted = !lastWasSlow;
        long deadline = System.nanoTime() + patience.toNanos();
        Future<T> answer = thread.submit(() -> {
            try {
                return call.get();
            } finally {
                lastWasSlow = System.nanoTime() - deadline > 0;
            }
        });
        last = answer;
        return trusted ? () -> await(answer, deadline) : Optional::empty;
    }

    @Override
    public void close() {
        thread.shutdown();
    }

    private static <T> Optional<T> await(Future<T> answer, long deadline) {
        try {
            return Optional.of(answer.get(deadline - System.nanoTime(), TimeUnit.NANOSECONDS));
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
