package dev.berth.operator.client;

import static java.util.Objects.requireNonNull;
import static java.util.Objects.requireNonNullElse;

import dev.berth.kube.ApiException;
import dev.berth.operator.queue.TimerQueue;
import dev.berth.request.Comparables;
import java.time.Duration;
import java.time.Instant;
import java.time.InstantSource;
import java.util.HashMap;
import java.util.HashSet;
import java.util.LinkedHashMap;
import java.util.LinkedHashSet;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import java.util.SequencedSet;
import java.util.Set;
import java.util.concurrent.CompletableFuture;
import java.util.concurrent.CompletionException;
import java.util.function.Function;
import org.jspecify.annotations.Nullable;
import org.slf4j.Logger;
import org.slf4j.LoggerFactory;

/**
 * Reconciles objects one key at a time, and retries a failed key with a growing delay. Each namespace has its own limit
 * of requests in flight, so an admission webhook that hangs in one namespace delays no other.
 */
public final class WorkQueue {
    private static final Logger LOG = LoggerFactory.getLogger(WorkQueue.class);
    private static final Duration FIRST_RETRY = Duration.ofMillis(100);
    private static final Duration LASTING_AFTER = Duration.ofSeconds(15);
    private static final Duration LONGEST_RETRY = Duration.ofSeconds(10);

    /** A change of the object ends the delay after a conflict, but not the pause after an error. */
    private record Failure(Instant since, Duration delay, Instant pausedUntil) {}

    private final String name;
    private final int perNamespace;
    private final InstantSource clock;
    private final Function<ObjectKey, CompletableFuture<?>> reconciler;
    private final Map<String, SequencedSet<ObjectKey>> ready = new LinkedHashMap<>();
    private final Map<String, Integer> activeCounts = new HashMap<>();
    private final Set<ObjectKey> active = new HashSet<>();
    private final Set<ObjectKey> addedWhileActive = new HashSet<>();
    private final Map<ObjectKey, Failure> failures = new HashMap<>();
    private final TimerQueue<ObjectKey> timers = new TimerQueue<>();

    /** The reconciler must not block. It returns the writes that it has started, or {@link #done}. */
    public WorkQueue(
            String name, int perNamespace, InstantSource clock, Function<ObjectKey, CompletableFuture<?>> reconciler) {
        this.name = name;
        this.perNamespace = perNamespace;
        this.clock = clock;
        this.reconciler = reconciler;
    }

    public static <T extends @Nullable Object> CompletableFuture<@Nullable T> done() {
        return CompletableFuture.completedFuture(null);
    }

    public void add(ObjectKey key) {
        Failure failure = failures.get(key);
        if (active.contains(key)) {
            addedWhileActive.add(key);
        } else if (failure != null && failure.pausedUntil.isAfter(clock.instant())) {
            timers.set(key, failure.pausedUntil);
        } else {
            ready.computeIfAbsent(key.namespace(), _ -> new LinkedHashSet<>()).add(key);
        }
    }

    public void addAt(ObjectKey key, Instant time) {
        timers.set(key, time);
    }

    /**
     * The message of a request's failure, if trying again is unlikely to help: the server refused it, or has failed on this
     * key for a long time. A conflict, or a moment of overload, is no lasting error.
     */
    public Optional<String> lastingError(ObjectKey key, @Nullable Throwable error) {
        Failure earlier = failures.get(key);
        boolean persistent =
                earlier != null && !earlier.since.plus(LASTING_AFTER).isAfter(clock.instant());
        return Optional.ofNullable(error)
                .map(ApiException::of)
                .filter(each -> each.isRefusal() || (persistent && !each.isOutdated()))
                .map(ApiException::message);
    }

    /** When {@link #dispatch} has something to do, unless a write ends sooner. */
    public Optional<Instant> nextDue() {
        return ready.keySet().stream().anyMatch(this::hasFreeSlot) ? Optional.of(clock.instant()) : timers.next();
    }

    public void dispatch() {
        timers.takeDue(clock.instant()).forEach(this::add);
        for (String namespace : List.copyOf(ready.keySet())) {
            SequencedSet<ObjectKey> keys = requireNonNull(ready.get(namespace));
            for (int left = keys.size(); left > 0 && hasFreeSlot(namespace); left--) {
                start(keys.removeFirst());
            }
            if (keys.isEmpty()) {
                ready.remove(namespace);
            }
        }
    }

    private boolean hasFreeSlot(String namespace) {
        return activeCounts.getOrDefault(namespace, 0) < perNamespace;
    }

    private void start(ObjectKey key) {
        active.add(key);
        activeCounts.merge(key.namespace(), 1, Integer::sum);
        Instant started = clock.instant();
        CompletableFuture<?> work;
        try {
            work = reconciler.apply(key);
        } catch (RuntimeException e) {
            work = CompletableFuture.failedFuture(e);
        }
        var _ = work.whenComplete((_, error) -> finish(key, started, error));
    }

    private void finish(ObjectKey key, Instant started, @Nullable Throwable error) {
        active.remove(key);
        activeCounts.merge(key.namespace(), -1, (count, _) -> count == 1 ? null : count - 1);
        if (error == null) {
            failures.remove(key);
        } else {
            retryLater(
                    key,
                    started,
                    error instanceof CompletionException ? requireNonNullElse(error.getCause(), error) : error);
        }
        if (addedWhileActive.remove(key)) {
            add(key);
        }
    }

    private void retryLater(ObjectKey key, Instant started, Throwable error) {
        Instant now = clock.instant();
        Failure last = failures.get(key);
        Duration delay = last == null ? FIRST_RETRY : Comparables.min(last.delay.multipliedBy(2), LONGEST_RETRY);
        if (error instanceof ApiException refusal && refusal.isOutdated()) {
            failures.put(key, new Failure(now.plus(delay), delay, now));
        } else {
            failures.put(key, new Failure(last == null ? started : last.since, delay, now.plus(delay)));
            LOG.atWarn()
                    .setCause(error instanceof ApiException ? null : error)
                    .log("The {} queue will try {} {} again: {}", name, key.namespace(), key.id(), error.getMessage());
        }
        timers.set(key, now.plus(delay));
    }
}
