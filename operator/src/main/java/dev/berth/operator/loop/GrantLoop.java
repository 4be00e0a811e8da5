package dev.berth.operator.loop;

import dev.berth.operator.cluster.ClusterCache;
import dev.berth.operator.grants.Action;
import dev.berth.operator.grants.News;
import dev.berth.operator.grants.Round;
import dev.berth.operator.grants.Rounds;
import dev.berth.operator.grants.Sequel;
import dev.berth.operator.leader.Leadership;
import io.fabric8.kubernetes.client.KubernetesClientException;
import java.time.Duration;
import java.time.Instant;
import java.time.InstantSource;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import java.util.Set;
import java.util.concurrent.ConcurrentHashMap;
import java.util.concurrent.ExecutorService;
import java.util.concurrent.Executors;
import java.util.concurrent.Semaphore;
import org.jspecify.annotations.Nullable;
import org.slf4j.Logger;
import org.slf4j.LoggerFactory;

/**
 * Decides a round from a copy of the caches and performs it, soon after something has changed. In between it follows
 * the round's {@link Sequel}. A decision's writes go out side by side and all end before the next decision, so none is
 * made beside a write in flight, and whatever arrives meanwhile is batched.
 */
public final class GrantLoop {
    private static final Logger LOG = LoggerFactory.getLogger(GrantLoop.class);

    private static final Duration PAUSE_AFTER_FAILURE = Duration.ofSeconds(1);
    private static final Duration LONGEST_ROUND = Duration.ofMinutes(5);
    private static final int WRITES_AT_ONCE = 32;

    /** What a write answers when the object has changed, has gone, or exists already. */
    private static final Set<Integer> OVERTAKEN = Set.of(404, 409);

    private final ClusterCache cache;
    private final Rounds rounds;
    private final Performer performer;
    private final Waits waits;
    private final InstantSource clock;
    private final Lull lull;
    private final Pace pace = new Pace();
    private final long startNanos = System.nanoTime();
    private final Semaphore writers = new Semaphore(WRITES_AT_ONCE);
    private final Map<String, Instant> pausedUntil = new ConcurrentHashMap<>();

    private volatile @Nullable Instant roundStart;
    private @Nullable Sequel sequel;

    public GrantLoop(
            ClusterCache cache, Rounds rounds, Performer performer, Waits waits, Lull lull, InstantSource clock) {
        this.cache = cache;
        this.rounds = rounds;
        this.lull = lull;
        this.performer = performer;
        this.waits = waits;
        this.clock = clock;
    }

    /** False if a round has hung. */
    public boolean isTurning() {
        Instant start = roundStart;
        return start == null || start.plus(LONGEST_ROUND).isAfter(clock.instant());
    }

    /** Runs, while this replica leads, until the thread is interrupted. */
    public void run(Leadership leadership) throws InterruptedException {
        Inbox inbox = Inbox.of(cache);
        while (true) {
            Optional<News> news = inbox.take(pace.due().minus(uptime()));
            leadership.await();
            try {
                roundStart = clock.instant();
                news.ifPresent(this::follow);
                if (pace.due().compareTo(uptime()) <= 0) {
                    round();
                }
            } catch (RuntimeException e) {
                LOG.error("A round failed", e);
                sequel = null;
                Thread.sleep(PAUSE_AFTER_FAILURE);
            } finally {
                roundStart = null;
            }
        }
    }

    private void follow(News news) {
        pace.changed();
        // A plan is not trusted after a pause, in which this replica may not have led.
        if (sequel != null && !pace.isOverdue(uptime())) {
            List<Action> actions =
                    sequel.decide(news, cache.pods().view(), cache.gpuNodes().copyByName());
            if (!actions.isEmpty()) {
                perform(actions);
                pace.admittedAt(uptime());
            }
        } else {
            sequel = null;
        }
    }

    private void round() {
        Instant now = clock.instant();
        Duration start = uptime();
        pausedUntil.values().removeIf(now::isAfter);
        sequel = null;
        Round round = rounds.decide(cache.copy(), now);
        pace.decided(start, uptime());
        sequel = round.sequel();
        perform(round.actions());
        waits.replace(round.waits());
    }

    private Duration uptime() {
        return Duration.ofNanos(System.nanoTime() - startNanos);
    }

    private void perform(List<Action> actions) {
        try (ExecutorService threads = Executors.newVirtualThreadPerTaskExecutor()) {
            actions.stream()
                    .filter(action -> !pausedUntil.containsKey(action.target()))
                    .forEach(action -> threads.execute(() -> perform(action)));
        }
    }

    private void perform(Action action) {
        writers.acquireUninterruptibly();
        try {
            if (action instanceof Action.PinPod || action instanceof Action.WriteNode) {
                lull.during(() -> performer.perform(action));
            } else {
                performer.perform(action);
            }
        } catch (RuntimeException e) {
            if (e instanceof KubernetesClientException refusal && OVERTAKEN.contains(refusal.getCode())) {
                LOG.debug("{} changed under a write", action.target());
            } else {
                LOG.warn("Could not write {}: {}", action.target(), e.toString());
                pausedUntil.put(action.target(), clock.instant().plus(PAUSE_AFTER_FAILURE));
            }
        } finally {
            writers.release();
        }
    }
}
