package dev.berth.agent.tuning;

import dev.berth.agent.cpu.PodCgroups;
import dev.berth.agent.gpu.CardRange;
import dev.berth.agent.gpu.CardSample;
import dev.berth.agent.gpu.ClockReading;
import dev.berth.agent.gpu.Knob;
import dev.berth.agent.gpu.PowerDriver;
import dev.berth.agent.host.SharedFolders;
import dev.berth.agent.ledger.Card;
import dev.berth.agent.phase.CardLook;
import dev.berth.agent.phase.Look;
import dev.berth.agent.phase.PodActivity;
import dev.berth.agent.phase.Seconds;
import dev.berth.agent.power.ClockLockDetector.Load;
import dev.berth.api.PowerPolicySpec;
import java.nio.file.Path;
import java.time.Duration;
import java.time.Instant;
import java.time.InstantSource;
import java.util.ArrayList;
import java.util.EnumMap;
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
import java.util.function.Supplier;
import java.util.stream.Collectors;
import org.jspecify.annotations.Nullable;

/** Takes looks at the node. Each card is read on a thread of its own, so one that hangs only goes unread. */
final class Lookout {
    private static final Duration PATIENCE = Duration.ofSeconds(1);
    private static final double CGROUP_SEARCH_S = 2;
    private static final int BUSY_PERCENT = 50;

    private record Reading(CardSample sample, Map<Knob, ClockReading> clocks) {
        static final Reading NONE = new Reading(CardSample.NONE, Map.of());
    }

    private final PowerDriver driver;
    private final ExecutorService threads;
    private final PodCgroups cgroups;
    private final SharedFolders folders;
    private final Map<String, CardRange> ranges = new ConcurrentHashMap<>();
    private final Map<String, String> busIds = new ConcurrentHashMap<>();
    private final Map<String, Future<Reading>> reads = new HashMap<>();
    private final Map<String, PodWatch> watches = new HashMap<>();
    private Map<String, Path> cgroupByPod = Map.of();
    private @Nullable Duration searchedAt;

    Lookout(PowerDriver driver, ExecutorService threads, PodCgroups cgroups, SharedFolders folders) {
        this.driver = driver;
        this.threads = threads;
        this.cgroups = cgroups;
        this.folders = folders;
    }

    Look take(Assignment assignment, ClockLocks locks, Supplier<Duration> uptime, InstantSource clock)
            throws InterruptedException {
        Map<String, Future<Reading>> asked = new HashMap<>();
        boolean controlling = assignment.spec().policyOrDefaults().mode() != PowerPolicySpec.Mode.Observe;
        for (Card card : assignment.cards()) {
            Future<Reading> earlier = reads.get(card.uuid());
            if (earlier == null || earlier.isDone()) {
                // A clock's floor shows only on a vacant GPU, so that is watched also while the agent only observes.
                boolean withClocks = controlling || assignment.isVacant(card);
                asked.put(card.uuid(), threads.submit(() -> read(card.uuid(), withClocks)));
            }
        }
        reads.putAll(asked);
        long deadline = System.nanoTime() + PATIENCE.toNanos();
        Set<String> granted = assignment.payers().pods().keySet();
        List<CardLook> cards = new ArrayList<>();
        for (Card card : assignment.cards()) {
            Reading reading = await(asked.get(card.uuid()), deadline);
            CardRange range = ranges.getOrDefault(card.uuid(), CardRange.UNKNOWN);
            Load load = assignment.isVacant(card)
                    ? Load.VACANT
                    : reading.sample.utilizationPercent().orElse(0) >= BUSY_PERCENT ? Load.BUSY : Load.LIGHT;
            locks.observe(card.uuid(), range, reading.clocks, load, uptime.get());
            cards.add(Assignment.look(card, locks.restrict(card.uuid(), range), reading.sample, granted));
        }
        Duration now = uptime.get();
        boolean paced = assignment.spec().policyOrDefaults().mode() == PowerPolicySpec.Mode.Adaptive;
        return new Look(now, cards, pods(cards, paced, now, clock.instant()));
    }

    /** By UUID, of the cards that have given theirs. */
    Map<String, String> busIds() {
        return Map.copyOf(busIds);
    }

    private Reading read(String uuid, boolean withClocks) {
        if (!ranges.containsKey(uuid)) {
            driver.range(uuid).ifPresent(range -> ranges.put(uuid, range));
            driver.busId(uuid).ifPresent(busId -> busIds.put(uuid, busId));
        }
        Map<Knob, ClockReading> clocks = new EnumMap<>(Knob.class);
        for (Knob knob : Knob.CLOCKS) {
            if (withClocks
                    && ranges.getOrDefault(uuid, CardRange.UNKNOWN).table(knob).size() > 1) {
                driver.clock(uuid, knob).ifPresent(clock -> clocks.put(knob, clock));
            }
        }
        return new Reading(driver.sample(uuid), clocks);
    }

    private static Reading await(@Nullable Future<Reading> read, long deadlineNanos) throws InterruptedException {
        try {
            return read == null ? Reading.NONE : read.get(deadlineNanos - System.nanoTime(), TimeUnit.NANOSECONDS);
        } catch (TimeoutException e) {
            return Reading.NONE;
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
