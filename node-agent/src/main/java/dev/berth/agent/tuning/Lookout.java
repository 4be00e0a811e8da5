package dev.berth.agent.tuning;

import dev.berth.agent.cpu.PodCgroups;
import dev.berth.agent.gpu.CardRange;
import dev.berth.agent.gpu.CardSample;
import dev.berth.agent.gpu.PowerDriver;
import dev.berth.agent.host.SharedFolders;
import dev.berth.agent.ledger.Card;
import dev.berth.agent.phase.CardLook;
import dev.berth.agent.phase.Look;
import dev.berth.agent.phase.PodActivity;
import dev.berth.agent.phase.Seconds;
import dev.berth.api.PowerPolicySpec;
import java.nio.file.Path;
import java.time.Duration;
import java.time.Instant;
import java.time.InstantSource;
import java.util.ArrayList;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import java.util.Set;
import java.util.concurrent.ConcurrentHashMap;
import java.util.concurrent.ExecutionException;
import java.util.concurrent.ExecutorService;
import java.util.concurrent.Future;
import java.util.concurrent.TimeUnit;
import java.util.concurrent.TimeoutException;
import java.util.function.Predicate;
import java.util.function.Supplier;
import java.util.stream.Collectors;
import org.jspecify.annotations.Nullable;

/** Takes looks at the node. Each card is read on a thread of its own, so one that hangs only goes unread. */
final class Lookout {
    private static final Duration PATIENCE = Duration.ofSeconds(1);
    private static final double CGROUP_SEARCH_S = 2;

    private final PowerDriver driver;
    private final ExecutorService threads;
    private final PodCgroups cgroups;
    private final SharedFolders folders;
    private final Map<String, CardRange> ranges = new ConcurrentHashMap<>();
    private final Map<String, String> busIds = new ConcurrentHashMap<>();
    private final Map<String, Future<CardSample>> reads = new HashMap<>();
    private final Map<String, PodWatch> watches = new HashMap<>();
    private Map<String, Path> cgroupByPod = Map.of();
    private @Nullable Duration searchedAt;

    Lookout(PowerDriver driver, ExecutorService threads, PodCgroups cgroups, SharedFolders folders) {
        this.driver = driver;
        this.threads = threads;
        this.cgroups = cgroups;
        this.folders = folders;
    }

    /** {@code unlockable} names the cards that have refused a clock lock. */
    Look take(Assignment assignment, Predicate<String> unlockable, Supplier<Duration> uptime, InstantSource clock)
            throws InterruptedException {
        Map<String, Future<CardSample>> asked = new HashMap<>();
        for (Card card : assignment.cards()) {
            Future<CardSample> earlier = reads.get(card.uuid());
            if (earlier == null || earlier.isDone()) {
                asked.put(card.uuid(), threads.submit(() -> read(card.uuid())));
            }
        }
        reads.putAll(asked);
        long deadline = System.nanoTime() + PATIENCE.toNanos();
        Set<String> granted = assignment.payers().pods().keySet();
        List<CardLook> cards = new ArrayList<>();
        for (Card card : assignment.cards()) {
            CardSample sample = await(asked.get(card.uuid()), deadline);
            CardRange range = ranges.getOrDefault(card.uuid(), CardRange.UNKNOWN);
            cards.add(Assignment.look(
                    card, unlockable.test(card.uuid()) ? range.withoutClockLock() : range, sample, granted));
        }
        Duration now = uptime.get();
        boolean paced = assignment.spec().policyOrDefaults().mode() == PowerPolicySpec.Mode.Adaptive;
        return new Look(now, cards, pods(cards, paced, now, clock.instant()));
    }

    /** By UUID, of the cards that have given theirs. */
    Map<String, String> busIds() {
        return Map.copyOf(busIds);
    }

    private CardSample read(String uuid) {
        if (!ranges.containsKey(uuid)) {
            driver.range(uuid).ifPresent(range -> ranges.put(uuid, range));
            driver.busId(uuid).ifPresent(busId -> busIds.put(uuid, busId));
        }
        return driver.sample(uuid);
    }

    private static CardSample await(@Nullable Future<CardSample> read, long deadlineNanos) throws InterruptedException {
        try {
            return read == null ? CardSample.NONE : read.get(deadlineNanos - System.nanoTime(), TimeUnit.NANOSECONDS);
        } catch (TimeoutException e) {
            return CardSample.NONE;
        } catch (ExecutionException e) {
            throw new IllegalStateException(e);
        }
    }

    private Map<String, PodActivity> pods(List<CardLook> cards, boolean paced, Duration now, Instant wallNow) {
        Set<String> present = cards.stream()
                .flatMap(card -> card.pidsByPod().keySet().stream())
                .collect(Collectors.toSet());
        watches.keySet().retainAll(present);
        boolean searchDue = searchedAt == null
                || !watches.keySet().containsAll(present)
                || Seconds.between(searchedAt, now) > CGROUP_SEARCH_S;
        if (searchDue && !cgroupByPod.keySet().containsAll(present)) {
            cgroupByPod = cgroups.folders();
            searchedAt = now;
        }
        Map<String, PodActivity> pods = new HashMap<>();
        for (String pod : present) {
            PodWatch watch = watches.computeIfAbsent(pod, _ -> new PodWatch(folders.of(pod)));
            pods.put(pod, watch.read(Optional.ofNullable(cgroupByPod.get(pod)), paced, now, wallNow));
        }
        return pods;
    }
}
