package dev.berth.operator.queue;

import static java.util.Objects.requireNonNull;

import dev.berth.api.PodRef;
import dev.berth.request.Comparables;
import java.time.Duration;
import java.time.Instant;
import java.time.InstantSource;
import java.util.Comparator;
import java.util.EnumMap;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import java.util.TreeMap;
import java.util.function.BinaryOperator;
import java.util.stream.Stream;

/**
 * The delays that follow failures. None of them is needed for safety, so a restart forgets them. A key is the UID of a
 * pod, or that of a controller for all of its pods, or the key of a gang.
 */
public final class Backoffs {
    private static final Duration FORGET_AFTER = Duration.ofHours(4);
    private static final int REFUSALS_BEFORE_AVOIDING = 3;

    private enum Kind {
        /** The pod could not be patched, and is kept out of the queue. */
        HOLD(10, 300),
        /** The pod could not be evicted, and is no victim. */
        PROTECT(10, 300),
        /** kube-scheduler could not place the controller's last pod, so its victims were evicted in vain. */
        NO_PREEMPTION(60, 4 * 3600),
        /** The gang did not start whole, and is kept out of the queue. */
        GANG(30, 3600);

        private final Duration first;
        private final Duration longest;

        Kind(long firstSeconds, long longestSeconds) {
            this.first = Duration.ofSeconds(firstSeconds);
            this.longest = Duration.ofSeconds(longestSeconds);
        }
    }

    private record Delay(String why, Duration length, Instant until) {}

    private static final class Entry {
        private final Map<Kind, Delay> delays = new EnumMap<>(Kind.class);
        private final Map<String, Delay> avoided = new TreeMap<>();
        private int refusals;
        private boolean unpatchable;
        private Instant lastFailure = Instant.MIN;
    }

    private final InstantSource clock;
    private final Map<String, Entry> entries = new HashMap<>();
    private final TimerQueue<String> timers = new TimerQueue<>();

    public Backoffs(InstantSource clock) {
        this.clock = clock;
    }

    public void hold(PodRef pod, String why) {
        start(pod.uid(), Kind.HOLD, why);
    }

    /**
     * Takes the outcome of a dry run on a held pod, and ends the hold if the pod can be patched again. A dry run that
     * has always passed proves nothing, because a rule may refuse only the patch that ungates the pod.
     */
    public void probed(PodRef pod, boolean patchable) {
        Entry entry = entries.get(pod.uid());
        if (entry != null) {
            if (patchable && entry.unpatchable) {
                entryOf(pod.uid()).delays.remove(Kind.HOLD);
            }
            entry.unpatchable = !patchable;
        }
    }

    public void holdGang(String gangKey, String why) {
        start(gangKey, Kind.GANG, why);
    }

    public Optional<String> whyGangHeld(String gangKey) {
        return inForce(gangKey, Kind.GANG).map(Delay::why);
    }

    public void protect(PodRef pod) {
        start(pod.uid(), Kind.PROTECT, "");
    }

    public void couldNotBind(String ownerUid, String node) {
        start(ownerUid, Kind.NO_PREEMPTION, "");
        avoid(ownerUid, node, "the scheduler could not place the last pod there", Duration.ofMinutes(1));
    }

    /** A refusal comes with the figures that explain it, so only a run of them keeps the pod off the node. */
    public void refused(PodRef pod, String node, String why) {
        if (++entryOf(pod.uid()).refusals >= REFUSALS_BEFORE_AVOIDING) {
            avoid(pod.uid(), node, "its agent refused: " + why, Duration.ofSeconds(5));
        }
    }

    public void avoid(String uid, String node, String why, Duration time) {
        entryOf(uid).avoided.put(node, new Delay(why, time, clock.instant().plus(time)));
    }

    public Optional<String> whyHeld(PodRef pod) {
        return inForce(pod.uid(), Kind.HOLD).map(Delay::why);
    }

    public boolean isProtected(PodRef pod) {
        return inForce(pod.uid(), Kind.PROTECT).isPresent();
    }

    public boolean mayPreempt(PodRef pod) {
        return pod.owner() == null || inForce(pod.owner(), Kind.NO_PREEMPTION).isEmpty();
    }

    /** The reason for each node that the pod must not try now. */
    public Map<String, String> avoidedBy(PodRef pod) {
        Map<String, String> nodes = new HashMap<>();
        Stream.of(pod.uid(), pod.owner())
                .flatMap(uid -> Stream.ofNullable(entries.get(uid)))
                .forEach(entry -> entry.avoided.forEach((node, delay) -> nodes.put(node, delay.why)));
        return Map.copyOf(nodes);
    }

    public Optional<Instant> nextDue() {
        return timers.next();
    }

    /** Ends the delays that are over. Returns the keys for which a delay has begun or ended. */
    public List<String> advance() {
        Instant now = clock.instant();
        List<String> due = timers.takeDue(now);
        for (String uid : due) {
            Entry entry = requireNonNull(entries.get(uid));
            entry.avoided.values().removeIf(delay -> !delay.until.isAfter(now));
            Stream.concat(
                            Stream.concat(entry.delays.values().stream(), entry.avoided.values().stream())
                                    .map(Delay::until),
                            Stream.of(forgetAt(entry)))
                    .filter(now::isBefore)
                    .min(Comparator.naturalOrder())
                    .ifPresentOrElse(next -> timers.set(uid, next), () -> entries.remove(uid));
        }
        return due;
    }

    private static Instant forgetAt(Entry entry) {
        return entry.delays.values().stream()
                .map(Delay::until)
                .reduce(entry.lastFailure, BinaryOperator.maxBy(Comparator.naturalOrder()))
                .plus(FORGET_AFTER);
    }

    /** Each delay is twice as long as the last one of its kind. */
    private void start(String uid, Kind kind, String why) {
        if (inForce(uid, kind).isEmpty()) {
            Delay last = entryOf(uid).delays.get(kind);
            Duration length = last == null ? kind.first : Comparables.min(last.length.multipliedBy(2), kind.longest);
            entryOf(uid).delays.put(kind, new Delay(why, length, clock.instant().plus(length)));
        }
    }

    private Optional<Delay> inForce(String uid, Kind kind) {
        return Optional.ofNullable(entries.get(uid))
                .map(entry -> entry.delays.get(kind))
                .filter(delay -> delay.until.isAfter(clock.instant()));
    }

    private Entry entryOf(String uid) {
        Entry entry = entries.computeIfAbsent(uid, _ -> new Entry());
        entry.lastFailure = clock.instant();
        timers.set(uid, entry.lastFailure);
        return entry;
    }
}
