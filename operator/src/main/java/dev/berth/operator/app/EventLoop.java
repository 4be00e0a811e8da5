package dev.berth.operator.app;

import dev.berth.request.Comparables;
import java.time.Duration;
import java.time.Instant;
import java.time.InstantSource;
import java.util.ArrayList;
import java.util.List;
import java.util.Optional;
import java.util.concurrent.BlockingQueue;
import java.util.concurrent.CompletableFuture;
import java.util.concurrent.Executor;
import java.util.concurrent.LinkedBlockingQueue;
import java.util.concurrent.TimeUnit;
import java.util.function.Function;
import java.util.function.Supplier;
import org.jspecify.annotations.Nullable;
import org.slf4j.Logger;
import org.slf4j.LoggerFactory;

/** The one thread that changes the cache and runs the controllers. It sleeps until a change, an answer or a time-out. */
final class EventLoop implements Executor {
    private static final Logger LOG = LoggerFactory.getLogger(EventLoop.class);

    /** Bounds the memory that the first list takes, and the time that decisions wait behind changes. */
    private static final int BATCH = 2000;

    private final BlockingQueue<Runnable> tasks = new LinkedBlockingQueue<>(BATCH);
    private final InstantSource clock;

    private final Duration stuckAfter;
    private final Duration longestSleep;
    private boolean leading;
    private @Nullable Controllers controllers;
    private Instant restartAt = Instant.EPOCH;
    private volatile long healthyAtNanos = System.nanoTime();
    private long failedAtNanos;

    EventLoop(InstantSource clock, Duration stuckAfter) {
        this.stuckAfter = stuckAfter;
        this.longestSleep = stuckAfter.dividedBy(12);
        this.failedAtNanos = healthyAtNanos - stuckAfter.toNanos();
        this.clock = clock;
    }

    /** Blocks while the loop is a whole batch behind, so the loop's own thread must not call it. */
    @Override
    public void execute(Runnable task) {
        try {
            tasks.put(task);
        } catch (InterruptedException e) {
            Thread.currentThread().interrupt();
        }
    }

    void setLeading(boolean leads) {
        execute(() -> leading = leads);
    }

    /** Asks the leader's controllers from another thread. The answer is empty on a replica that stands by. */
    <T> Optional<T> ask(Function<Controllers, T> question) {
        return CompletableFuture.supplyAsync(
                        () -> Optional.ofNullable(controllers).map(question), this)
                .join();
    }

    /** False if the loop has hung, or has kept failing, for too long. */
    boolean isHealthy() {
        return System.nanoTime() - healthyAtNanos < stuckAfter.toNanos();
    }

    /** Runs until the thread is interrupted. */
    void run(Supplier<Controllers> starter) {
        List<Runnable> batch = new ArrayList<>();
        try {
            while (true) {
                Duration sleep = Comparables.min(longestSleep, Duration.between(clock.instant(), turn(batch, starter)));
                batch.clear();
                Optional.ofNullable(tasks.poll(sleep.toNanos(), TimeUnit.NANOSECONDS))
                        .ifPresent(batch::add);
                tasks.drainTo(batch);
            }
        } catch (InterruptedException e) {
            Thread.currentThread().interrupt();
        }
    }

    private Instant turn(List<Runnable> batch, Supplier<Controllers> starter) {
        for (Runnable task : batch) {
            try {
                task.run();
            } catch (RuntimeException e) {
                onError(e);
            }
        }
        try {
            Instant next = step(starter);
            if (System.nanoTime() - failedAtNanos > longestSleep.toNanos()) {
                healthyAtNanos = System.nanoTime();
            }
            return next;
        } catch (RuntimeException e) {
            onError(e);
            return restartAt;
        }
    }

    private Instant step(Supplier<Controllers> starter) {
        if (!leading) {
            stopControllers();
            return clock.instant().plus(longestSleep);
        }
        if (controllers == null && restartAt.isAfter(clock.instant())) {
            return restartAt;
        }
        if (controllers == null) {
            controllers = starter.get();
        }
        return controllers.step();
    }

    /** The controllers' state may be half changed, and all of it can be rebuilt from the cache. */
    private void onError(RuntimeException error) {
        LOG.error("The controllers failed, and are started again", error);
        failedAtNanos = System.nanoTime();
        restartAt = clock.instant().plus(longestSleep.dividedBy(5));
        stopControllers();
    }

    private void stopControllers() {
        if (controllers != null) {
            controllers.close();
            controllers = null;
        }
    }
}
