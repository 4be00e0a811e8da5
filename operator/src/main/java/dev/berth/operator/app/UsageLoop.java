package dev.berth.operator.app;

import dev.berth.operator.cache.ClusterCache;
import dev.berth.operator.cache.GpuNodeRecord;
import dev.berth.operator.usage.SharingEstimator;
import dev.berth.operator.usage.TrialRecorder;
import dev.berth.operator.usage.UsageAttribution;
import dev.berth.operator.usage.UsageRecorder;
import dev.berth.operator.usage.UsageStore;
import java.time.Duration;
import java.time.Instant;
import java.time.InstantSource;
import java.util.Optional;
import java.util.Queue;
import java.util.concurrent.CompletableFuture;
import java.util.concurrent.ConcurrentLinkedQueue;
import java.util.concurrent.Executor;
import java.util.concurrent.locks.LockSupport;
import java.util.function.BooleanSupplier;
import org.slf4j.Logger;
import org.slf4j.LoggerFactory;

/** Runs the leader's {@link UsageRecorder} on a thread of its own, so that no pod waits for it. */
final class UsageLoop implements AutoCloseable {
    private static final Logger LOG = LoggerFactory.getLogger(UsageLoop.class);
    private static final Duration STEP = Duration.ofSeconds(1);
    private static final Duration RETRY = Duration.ofSeconds(5);
    private static final Duration STOP_WAIT = Duration.ofSeconds(2);

    /** A version of a GpuNode, or its removal. */
    private record Change(String name, Optional<GpuNodeRecord> node, Instant at) {}

    private final ClusterCache cache;
    private final Executor cacheThread;
    private final UsageStore store;
    private final BooleanSupplier leading;
    private final InstantSource clock;
    private final Thread thread = Thread.ofPlatform().name("usage").daemon().unstarted(this::run);
    private volatile boolean closed;

    UsageLoop(
            ClusterCache cache, Executor cacheThread, UsageStore store, BooleanSupplier leading, InstantSource clock) {
        this.cache = cache;
        this.cacheThread = cacheThread;
        this.store = store;
        this.leading = leading;
        this.clock = clock;
    }

    /** The cache must be full. */
    void start() {
        thread.start();
    }

    @Override
    public void close() {
        closed = true;
        LockSupport.unpark(thread);
        try {
            thread.join(STOP_WAIT);
        } catch (InterruptedException e) {
            Thread.currentThread().interrupt();
        }
    }

    private void run() {
        while (!closed) {
            try {
                if (leading.getAsBoolean()) {
                    recordWhileLeading();
                }
                LockSupport.parkNanos(STEP.toNanos());
            } catch (RuntimeException e) {
                LOG.warn("Cannot record usage, and will start again from what is stored: {}", e.toString());
                LockSupport.parkNanos(RETRY.toNanos());
            }
        }
    }

    private void recordWhileLeading() {
        UsageRecorder recorder =
                UsageRecorder.load(store, new UsageAttribution(cache::gpuPod, cache::queueOf), clock.instant());
        TrialRecorder trial = new TrialRecorder(
                store,
                new SharingEstimator(
                        node -> cache.nodes()
                                .named(node)
                                .map(found -> found.facts().allocatable()),
                        uid -> cache.pods().withUid(uid).map(pod -> pod.info().requests())));
        Queue<Change> changes = new ConcurrentLinkedQueue<>();
        Runnable unsubscribe = CompletableFuture.supplyAsync(() -> subscribe(changes), cacheThread)
                .join();
        try {
            while (!closed && leading.getAsBoolean()) {
                recorder.step(deliver(changes, recorder));
                trial.step(cache.gpuNodes().records(), clock.instant());
                LockSupport.parkNanos(STEP.toNanos());
            }
            if (closed) {
                recorder.savePending(deliver(changes, recorder));
            }
        } finally {
            unsubscribe.run();
        }
    }

    /** Runs on the cache's thread, so that no change falls between the present GpuNodes and the listener. */
    private Runnable subscribe(Queue<Change> changes) {
        cache.gpuNodes()
                .records()
                .forEach(node -> changes.add(new Change(node.name(), Optional.of(node), clock.instant())));
        return cache.gpuNodes()
                .listen((before, after) -> changes.add(
                        new Change(after.or(() -> before).orElseThrow().name(), after, clock.instant())));
    }

    /** Returns the time up to which the recorder now knows every change. */
    private Instant deliver(Queue<Change> changes, UsageRecorder recorder) {
        for (Change change = changes.poll(); change != null; change = changes.poll()) {
            if (change.node().isPresent()) {
                recorder.onChange(change.node().get(), change.at());
            } else {
                recorder.onRemoval(change.name(), change.at());
            }
        }
        return clock.instant();
    }
}
