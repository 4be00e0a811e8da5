package dev.berth.operator.grants;

import dev.berth.api.GpuNodeSpec;
import dev.berth.api.PodRef;
import dev.berth.operator.state.ClusterState;
import dev.berth.operator.state.GpuNodeRecord;
import java.time.Duration;
import java.time.Instant;
import java.util.Collections;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import java.util.concurrent.ConcurrentHashMap;
import java.util.stream.Stream;

/**
 * What one round passes to the next. None of it is needed for safety: after a restart the timeouts merely begin
 * again. Times are the operator's own, so a node's wrong clock does not matter.
 */
public final class Memory {
    private static final Duration REFUSALS_KEPT = Duration.ofMinutes(1);
    private static final Duration SHORTEST_BAR = Duration.ofMinutes(1);
    private static final Duration LONGEST_BAR = Duration.ofHours(4);
    private static final int REFUSALS_BEFORE_AVOIDING = 3;

    private record Note(String text, Instant until) {}

    private record Bar(String podUid, Duration length, Instant until) {}

    private record Tally(int count, Instant until) {}

    private Map<List<?>, Instant> since = new HashMap<>();
    private Map<List<?>, Instant> stillSo = new HashMap<>();
    private final Map<String, Map<String, Note>> avoided = new HashMap<>();
    private final Map<List<String>, Tally> refusals = new HashMap<>();
    private final Map<String, Instant> protectedUntil = new ConcurrentHashMap<>();
    private final Map<String, GpuNodeSpec> lastSpecs = new HashMap<>();
    private final Map<String, Bar> bars = new HashMap<>();
    private Instant now = Instant.EPOCH;

    /** Starts a round, and forgets what the last one did not ask about. */
    void advance(Instant time, ClusterState state) {
        now = time;
        since = stillSo;
        stillSo = new HashMap<>();
        avoided.values().forEach(nodes -> nodes.values().removeIf(note -> note.until.isBefore(now)));
        avoided.values().removeIf(Map::isEmpty);
        refusals.values().removeIf(tally -> tally.until.isBefore(now));
        bars.values().removeIf(bar -> bar.until.plus(LONGEST_BAR).isBefore(now));
        protectedUntil.values().removeIf(until -> until.isBefore(now));
        lastSpecs.keySet().retainAll(state.nodes().keySet());
        state.gpuNodes().values().forEach(this::see);
    }

    void see(GpuNodeRecord node) {
        lastSpecs.put(node.name(), node.spec());
    }

    /** Whether this fact has been asked about in every round for longer than the limit. */
    boolean outlasts(Duration limit, Object... fact) {
        Instant start = stillSo.computeIfAbsent(List.of(fact), key -> since.getOrDefault(key, now));
        return start.plus(limit).isBefore(now);
    }

    /** Keeps a pod, or all the pods of a controller, off a node for a while. */
    void avoid(String uid, String node, String why, Duration time) {
        avoided.computeIfAbsent(uid, _ -> new HashMap<>()).put(node, new Note(why, now.plus(time)));
    }

    /** A refusal comes with the figures that explain it, so only a run of them keeps the pod off the node. */
    void refused(PodRef pod, String node, String why) {
        Tally tally = refusals.merge(
                List.of(pod.uid(), node),
                new Tally(1, now.plus(REFUSALS_KEPT)),
                (old, next) -> new Tally(old.count + 1, next.until));
        if (tally.count >= REFUSALS_BEFORE_AVOIDING) {
            avoid(pod.uid(), node, "its agent refused: " + why, Duration.ofSeconds(5));
        }
    }

    /**
     * Work whose pods the scheduler cannot place would otherwise preempt for each of them in vain. Each such pod doubles
     * the time for which its controller's pods preempt nobody.
     */
    void couldNotBind(String ownerUid, String podUid) {
        Bar last = bars.get(ownerUid);
        if (last == null || !last.podUid.equals(podUid)) {
            Duration length =
                    last == null ? SHORTEST_BAR : Collections.min(List.of(last.length.multipliedBy(2), LONGEST_BAR));
            bars.put(ownerUid, new Bar(podUid, length, now.plus(length)));
        }
    }

    boolean mayPreempt(PodRef pod) {
        return Optional.ofNullable(pod.owner())
                .map(bars::get)
                .filter(bar -> now.isBefore(bar.until))
                .isEmpty();
    }

    Map<String, String> avoidedBy(PodRef pod) {
        Map<String, String> nodes = new HashMap<>();
        Stream.concat(Stream.of(pod.uid()), Stream.ofNullable(pod.owner()))
                .forEach(
                        uid -> avoided.getOrDefault(uid, Map.of()).forEach((node, note) -> nodes.put(node, note.text)));
        return Map.copyOf(nodes);
    }

    /** Called, from any thread, when the API server refuses to evict the pod. */
    public void protect(String podUid, Instant until) {
        protectedUntil.put(podUid, until);
    }

    boolean isProtected(String podUid) {
        return protectedUntil.containsKey(podUid);
    }

    /** The spec of the node's GpuNode when it was last seen. */
    Optional<GpuNodeSpec> lastSpec(String node) {
        return Optional.ofNullable(lastSpecs.get(node));
    }
}
