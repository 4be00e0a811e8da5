package dev.berth.operator.eviction;

import dev.berth.api.DisruptionCause;
import dev.berth.api.PodNaming;
import dev.berth.api.PodRef;
import dev.berth.operator.binding.GrantFreeze;
import dev.berth.operator.binding.GrantTracker;
import dev.berth.operator.binding.OperatorContext;
import dev.berth.operator.binding.TrackedGrant;
import dev.berth.operator.cache.ClusterCache;
import dev.berth.operator.cache.GpuPod;
import dev.berth.operator.client.EventSink;
import dev.berth.operator.client.ObjectKey;
import dev.berth.operator.client.OperatorEvent;
import dev.berth.operator.client.PodWriter;
import dev.berth.operator.client.WorkQueue;
import dev.berth.operator.placement.ClusterSnapshot;
import dev.berth.operator.queue.Backoffs;
import dev.berth.operator.scheduler.Nominee;
import java.util.ArrayList;
import java.util.HashMap;
import java.util.HashSet;
import java.util.List;
import java.util.Map;
import java.util.Objects;
import java.util.Optional;
import java.util.Set;
import java.util.concurrent.CompletableFuture;
import java.util.function.Consumer;
import java.util.function.Predicate;
import java.util.stream.Stream;
import org.slf4j.Logger;
import org.slf4j.LoggerFactory;

/**
 * Turns the scheduler's nominations into reasons for victims to leave. No victim is disturbed until dry runs have shown
 * that every victim of that nominee can be evicted, and that the nominee's own pod can be patched.
 */
public final class PreemptionController {
    private static final Logger LOG = LoggerFactory.getLogger(PreemptionController.class);

    private final ClusterCache cache;
    private final GrantTracker grants;
    private final Predicate<Nominee> fitsBesideFrozen;
    private final PodWriter pods;
    private final Backoffs backoffs;
    private final EventSink events;
    private final Consumer<PodRef> onVictimChange;
    private final WorkQueue queue;
    /** The nominee of each victim, by the victim's UID. */
    private Map<String, Nominee> nominees = Map.of();

    private Map<String, Nominee> byKey = Map.of();
    private final Set<String> approved = new HashSet<>();

    PreemptionController(
            OperatorContext context,
            GrantTracker grants,
            ClusterSnapshot snapshot,
            Backoffs backoffs,
            Consumer<PodRef> onVictimChange) {
        this.cache = context.cache();
        this.grants = grants;
        this.fitsBesideFrozen = nominee -> nominee.fitsBesideFrozenVictims(
                snapshot, context.config().strategy().placement());
        this.pods = context.pods();
        this.backoffs = backoffs;
        this.events = context.events();
        this.onVictimChange = onVictimChange;
        this.queue = new WorkQueue("preemption", 8, context.clock(), this::dryRun);
    }

    WorkQueue queue() {
        return queue;
    }

    /** {@code next} is by workload key. */
    public void setNominees(Map<String, Nominee> next) {
        Map<String, Nominee> before = byKey;
        byKey = new HashMap<>(next);
        nominees = new HashMap<>();
        next.values()
                .forEach(nominee -> nominee.victims()
                        .forEach(victim -> nominees.put(victim.pod().uid(), nominee)));
        approved.retainAll(nominees.keySet());
        Stream.concat(before.values().stream(), next.values().stream())
                .filter(nominee -> !Objects.equals(
                        before.get(nominee.workload().key()),
                        next.get(nominee.workload().key())))
                .forEach(nominee -> {
                    nominee.victims().forEach(victim -> onVictimChange.accept(victim.pod()));
                    queue.add(new ObjectKey(
                            nominee.workload().pod().namespace(),
                            nominee.workload().key()));
                });
    }

    /** Why the pod is preempted, once its preemption may begin. */
    Optional<EvictionReason> reasonFor(GpuPod pod) {
        Optional<GrantFreeze> freeze = grants.inForceFor(pod.uid()).map(TrackedGrant::freeze);
        return Optional.ofNullable(nominees.get(pod.uid()))
                .filter(_ -> approved.contains(pod.uid())
                        || pod.requests().eviction().isPresent()
                        || freeze.flatMap(GrantFreeze::request)
                                .filter(request -> !request.released())
                                .isPresent())
                .map(Nominee::workload)
                .map(workload -> freeze.filter(GrantFreeze::idle).isPresent()
                        ? EvictionReason.IDLE
                        : new EvictionReason(
                                DisruptionCause.Preempted,
                                workload.rank().queue().equals(cache.rankOf(pod).queue())
                                        ? "Preempted by "
                                                + PodNaming.nameFor(pod.ref().namespace(), workload.pod())
                                                + " (priority "
                                                + workload.order().priority() + ")."
                                        : "Preempted for another queue, because its own holds more than its share."));
    }

    /** Whether the pod is a victim whose nominee needs more from it than GPU memory, such as its CPU or a port. */
    boolean mustLeaveNode(GpuPod pod) {
        return Optional.ofNullable(nominees.get(pod.uid()))
                .filter(fitsBesideFrozen.negate())
                .isPresent();
    }

    /** Returns the host memory that this victim's nominee requests on the node. */
    long preemptorMemoryMiB(GpuPod pod, String node) {
        return Optional.ofNullable(nominees.get(pod.uid()))
                .map(nominee -> nominee.memoryMiBOn(node))
                .orElse(0L);
    }

    /** A victim is neither evicted nor spared while its nominee is between two pods. */
    boolean isPaused(GpuPod pod) {
        return Optional.ofNullable(nominees.get(pod.uid()))
                .filter(nominee -> !nominee.workload().mayStart())
                .isPresent();
    }

    private CompletableFuture<?> dryRun(ObjectKey key) {
        Nominee nominee = byKey.get(key.id());
        GpuPod own = nominee == null
                ? null
                : cache.gpuPod(nominee.workload().pod().uid()).orElse(null);
        if (nominee == null || own == null) {
            return WorkQueue.done();
        }
        List<GpuPod> victims = nominee.victims().stream()
                .flatMap(victim -> cache.gpuPod(victim.pod().uid()).stream())
                .filter(victim -> reasonFor(victim).isEmpty())
                .toList();
        if (victims.isEmpty()) {
            return WorkQueue.done();
        }
        List<CompletableFuture<?>> checks = new ArrayList<>();
        if (own.gated()) {
            checks.add(pods.checkPatchable(own)
                    .whenComplete((_, failure) -> queue.lastingError(key, failure)
                            .ifPresent(why -> backoffs.hold(own.ref(), "the pod could not be ungated: " + why))));
        }
        for (GpuPod victim : victims) {
            checks.add(CompletableFuture.allOf(pods.checkEvictable(victim.ref()), pods.checkPatchable(victim))
                    .whenComplete((_, failure) ->
                            queue.lastingError(key, failure).ifPresent(why -> protect(victim.ref(), why))));
        }
        return CompletableFuture.allOf(checks.toArray(CompletableFuture<?>[]::new))
                .thenRun(() -> {
                    if (nominee.equals(byKey.get(key.id()))) {
                        victims.forEach(victim -> {
                            // Events do not name other namespaces, so this line is an administrator's only record of
                            // both names.
                            LOG.info(
                                    "{} preempts {}",
                                    own.ref().qualifiedName(),
                                    victim.ref().qualifiedName());
                            approved.add(victim.uid());
                            onVictimChange.accept(victim.ref());
                        });
                        events.publish(
                                own.ref(),
                                OperatorEvent.Preempting,
                                "Preempts "
                                        + PodNaming.namesFor(
                                                own.ref().namespace(),
                                                victims.stream()
                                                        .map(GpuPod::ref)
                                                        .toList())
                                        + ".");
                    }
                });
    }

    /** Keeps the pod from being chosen as a victim for a while. */
    void protect(PodRef pod, String why) {
        backoffs.protect(pod);
        events.publish(pod, OperatorEvent.EvictionRefused, "It is not evicted: " + why);
    }
}
