package dev.berth.operator.app;

import dev.berth.api.Grant;
import dev.berth.api.PodRef;
import dev.berth.operator.binding.AdmissionActivity;
import dev.berth.operator.binding.OperatorContext;
import dev.berth.operator.cache.ClusterCache;
import dev.berth.operator.cache.GpuNodeRecord;
import dev.berth.operator.cache.GpuPod;
import dev.berth.operator.client.WorkQueue;
import dev.berth.operator.eviction.RequestWriter;
import dev.berth.operator.placement.ClusterSnapshot;
import dev.berth.operator.placement.PendingWorkload;
import dev.berth.operator.queue.WaitStatus;
import dev.berth.operator.scheduler.Nominee;
import dev.berth.operator.scheduler.Scheduler;
import dev.berth.request.Comparables;
import java.time.Duration;
import java.time.Instant;
import java.util.ArrayList;
import java.util.Comparator;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import java.util.Set;
import java.util.TreeMap;
import java.util.function.BinaryOperator;
import java.util.stream.Stream;

/**
 * Runs the leader's controllers in order. They are built from the cache when a replica becomes the leader, and dropped when
 * it stops. This class is used from one thread only.
 */
public final class Controllers implements AutoCloseable {
    private static final Duration EXPLAIN_AFTER = Duration.ofMillis(20);
    private static final Duration EXPLAIN_INTERVAL = Duration.ofMillis(250);

    /** Every waiting workload is tried on every node this often, in case a change was not noticed. */
    private static final Duration RESYNC_INTERVAL = Duration.ofMinutes(5);

    /** After so many cycles the writes go out, even if the scheduler has more to do. */
    private static final int CYCLES_PER_STEP = 10;

    private final ClusterCache cache;
    private final ControllerSet all;
    private final ChangeRouter changes;
    private Map<String, Nominee> nominees = Map.of();
    private Instant explainedAt = Instant.EPOCH;
    private Optional<Instant> explainAt = Optional.empty();
    private Instant resyncAt;

    private Controllers(OperatorContext context, RequestWriter requests, AdmissionActivity admissions) {
        cache = context.cache();
        all = new ControllerSet(context, requests, admissions);
        changes = new ChangeRouter(cache, all);
        resyncAt = all.clock.instant().plus(RESYNC_INTERVAL);
    }

    /** The cache must have received every kind of object. */
    public static Controllers start(OperatorContext context, RequestWriter requests, AdmissionActivity admissions) {
        Controllers controllers = new Controllers(context, requests, admissions);
        try {
            controllers.changes.subscribe();
            controllers.refresh(context.clock().instant());
            controllers.restoreNominations();
        } catch (RuntimeException e) {
            controllers.close();
            throw e;
        }
        return controllers;
    }

    /** Decides and sends all that is due. Returns when to call again, if no change and no answer comes before then. */
    public Instant step() {
        Instant now = all.clock.instant();
        advanceTimers(now);
        refresh(now);
        for (int cycle = 0; cycle < CYCLES_PER_STEP && all.scheduler.hasWork(now); cycle++) {
            schedule(now);
            refresh(now);
        }
        explain(now);
        all.workloads.positions().renew(now).forEach(all.workloads::markPod);
        all.gpuQueues.report(now);
        all.workQueues.forEach(WorkQueue::dispatch);
        // A work queue may have withdrawn a grant.
        refresh(now);
        return Stream.concat(all.dueTimes(), explainAt.stream())
                .reduce(all.scheduler.hasWork(now) ? now : resyncAt, BinaryOperator.minBy(Comparator.naturalOrder()));
    }

    public Optional<WaitStatus> whyWaiting(String podUid) {
        return all.queue.whyWaiting(podUid);
    }

    Scheduler scheduler() {
        return all.scheduler;
    }

    public ClusterSnapshot snapshot() {
        return all.scheduler.snapshot();
    }

    @Override
    public void close() {
        changes.close();
    }

    private void schedule(Instant now) {
        for (Scheduler.Placed placed : all.scheduler.schedule(now)) {
            GpuPod pod = cache.gpuPod(placed.workload().pod().uid()).orElseThrow();
            if (pod.gated()) {
                all.grants.assume(
                        placed.node(),
                        new Grant(
                                placed.grantId(),
                                pod.ref(),
                                placed.gpus(),
                                pod.request().exclusive(),
                                pod.epoch(),
                                false));
                all.admissions.note(now);
            } else {
                all.grants.setFreeze(all.grants.inForceFor(pod.uid()).orElseThrow(), Optional.empty());
            }
        }
        if (!nominees.equals(all.scheduler.nominees())) {
            nominees = new HashMap<>(all.scheduler.nominees());
            all.gpuNodes.setNominees(nominees.values());
            all.evictions.preemptions().setNominees(nominees);
            nominees.values().forEach(nominee -> markStatuses(nominee.workload()));
        }
    }

    /** Brings the grants, the snapshot, the gangs and the queue up to date with what was marked. */
    private void refresh(Instant now) {
        changes.markNamespaces(all.gpuQueues.refresh(now));
        do {
            all.grants.takeDirty(now).forEach((node, marked) -> {
                Set<PodRef> changed = all.grants.refresh(node, now);
                changed.forEach(changes::markPod);
                all.allocators.update(node, !all.agents.isUnresponsive(node), now);
                all.snapshot.updateGpuNode(node, pod -> marked.contains(pod) || changed.contains(pod));
                all.gpuNodes.mark(node);
            });
            all.queue.refresh(now).forEach(all.workloads::markPod);
            all.gangs.refresh(now, all.workloads::markPod).forEach(all.evictions::markGang);
            // A gang's change can open the way for its grants, or take them back.
        } while (all.grants.hasDirty());
    }

    private void restoreNominations() {
        Map<String, List<Nominee.Place>> places = new TreeMap<>();
        Map<String, List<String>> victims = new HashMap<>();
        cache.gpuNodes().records().stream()
                .sorted(Comparator.comparing(GpuNodeRecord::name))
                .forEach(node -> node.spec().nominations().forEach(stored -> {
                    places.computeIfAbsent(stored.workload(), _ -> new ArrayList<>())
                            .add(new Nominee.Place(node.name(), stored.gpus()));
                    victims.computeIfAbsent(stored.workload(), _ -> new ArrayList<>())
                            .addAll(stored.victims());
                }));
        places.forEach((key, own) -> all.scheduler.keep(key, own, victims.getOrDefault(key, List.of())));
    }

    private void advanceTimers(Instant now) {
        all.exits.advance();
        all.allocators.advance(now).forEach(all.grants::markNode);
        for (String node : all.agents.advance()) {
            all.grants.markNode(node);
            all.grants.on(node).forEach(grant -> changes.markPod(grant.grant().pod()));
        }
        for (String key : all.backoffs.advance()) {
            all.grants.markPod(key);
            all.gangs.mark(key);
            Stream.concat(cache.gpuPod(key).stream(), cache.gatedPodsOf(key).stream())
                    .forEach(pod -> changes.markPod(pod.ref()));
        }
        for (String podUid : all.replacements.advance()) {
            all.workloads.markPod(podUid);
            all.replacements.of(podUid).forEach(pod -> all.queue.mark(pod.uid()));
        }
        if (!resyncAt.isAfter(now)) {
            resyncAt = now.plus(RESYNC_INTERVAL);
            all.scheduler.unparkAll();
        }
    }

    private void explain(Instant now) {
        if (explainAt.filter(due -> !due.isAfter(now)).isPresent()) {
            explainAt = Optional.empty();
            explainedAt = now;
            all.scheduler
                    .reasons()
                    .explainSome()
                    .forEach(key -> all.scheduler.waiting(key).ifPresent(this::markStatuses));
        }
        if (explainAt.isEmpty() && all.scheduler.reasons().hasWork()) {
            explainAt = Optional.of(Comparables.max(now.plus(EXPLAIN_AFTER), explainedAt.plus(EXPLAIN_INTERVAL)));
        }
    }

    private void markStatuses(PendingWorkload workload) {
        workload.members().forEach(member -> all.workloads.markPod(member.pod().uid()));
    }
}
