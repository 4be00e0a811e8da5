package dev.berth.operator.app;

import dev.berth.api.Grant;
import dev.berth.api.PodRef;
import dev.berth.api.PodUsage;
import dev.berth.operator.binding.AdmissionActivity;
import dev.berth.operator.binding.Binder;
import dev.berth.operator.binding.GpuNodeWriter;
import dev.berth.operator.binding.GrantTracker;
import dev.berth.operator.binding.OperatorContext;
import dev.berth.operator.binding.SchedulerConfig;
import dev.berth.operator.binding.SnapshotUpdater;
import dev.berth.operator.cache.BudgetRecord;
import dev.berth.operator.cache.ClusterCache;
import dev.berth.operator.cache.GpuNodeRecord;
import dev.berth.operator.cache.GpuPod;
import dev.berth.operator.cache.NamespaceRecord;
import dev.berth.operator.cache.NodeRecord;
import dev.berth.operator.cache.ObjectCache;
import dev.berth.operator.cache.PodRecord;
import dev.berth.operator.cache.WorkloadRecord;
import dev.berth.operator.client.WorkQueue;
import dev.berth.operator.eviction.EvictionController;
import dev.berth.operator.eviction.RequestWriter;
import dev.berth.operator.node.AgentLiveness;
import dev.berth.operator.node.OtherAllocators;
import dev.berth.operator.placement.ClusterSnapshot;
import dev.berth.operator.queue.Backoffs;
import dev.berth.operator.queue.WaitStatus;
import dev.berth.operator.scheduler.Nominee;
import dev.berth.operator.scheduler.Scheduler;
import dev.berth.operator.workload.ExitTracker;
import dev.berth.operator.workload.MirrorController;
import dev.berth.operator.workload.OverrunBackoff;
import dev.berth.operator.workload.OverrunController;
import dev.berth.operator.workload.PredecessorTracker;
import dev.berth.operator.workload.QueueUpdater;
import dev.berth.operator.workload.ReplacementTracker;
import dev.berth.operator.workload.WorkloadController;
import dev.berth.request.Comparables;
import java.time.Duration;
import java.time.Instant;
import java.time.InstantSource;
import java.util.ArrayList;
import java.util.Comparator;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import java.util.Set;
import java.util.function.BiConsumer;
import java.util.function.BinaryOperator;
import java.util.stream.Stream;

/**
 * The leader's controllers. They are built from the cache when a replica becomes the leader, and dropped when it stops.
 * This class tells each of them which changes concern it, and runs them in order. It is used from one thread only.
 */
public final class Controllers implements AutoCloseable {
    private static final Duration EXPLAIN_AFTER = Duration.ofMillis(20);
    private static final Duration EXPLAIN_INTERVAL = Duration.ofMillis(250);
    /** Every waiting workload is tried on every node this often, in case a change was not noticed. */
    private static final Duration RESYNC_INTERVAL = Duration.ofMinutes(5);

    private final ClusterCache cache;
    private final InstantSource clock;
    private final AdmissionActivity admissions;
    private final Backoffs backoffs;
    private final AgentLiveness agents;
    private final OtherAllocators allocators;
    private final Scheduler scheduler;
    private final GrantTracker grants;
    private final SnapshotUpdater snapshot;
    private final GpuNodeWriter gpuNodes;
    private final Binder binder;
    private final ExitTracker exits;
    private final ReplacementTracker replacements;
    private final OverrunController overruns;
    private final QueueUpdater queue;
    private final EvictionController evictions;
    private final WorkloadController workloads;
    private final MirrorController mirrors;
    private final List<WorkQueue> workQueues = new ArrayList<>();
    private final List<Runnable> subscriptions = new ArrayList<>();
    private Map<String, Nominee> nominees = Map.of();
    private Instant explainedAt = Instant.EPOCH;
    private Optional<Instant> explainAt = Optional.empty();
    private Instant resyncAt;

    private Controllers(OperatorContext context, RequestWriter requests, AdmissionActivity admissions) {
        this.admissions = admissions;
        cache = context.cache();
        clock = context.clock();
        SchedulerConfig config = context.config();
        backoffs = new Backoffs(clock);
        agents = new AgentLiveness(clock);
        allocators = new OtherAllocators(cache);
        scheduler = new Scheduler(config.strategy(), context.ids());
        grants = new GrantTracker(cache, agents, backoffs, context.events(), config);
        snapshot = new SnapshotUpdater(cache, grants, allocators, agents, backoffs, config, scheduler.snapshot());
        gpuNodes =
                new GpuNodeWriter(cache, grants, allocators, context.api(), context.events(), config.gpuNodes(), clock);
        binder = new Binder(context, grants, backoffs);
        exits = new ExitTracker(cache, grants, clock);
        replacements = new ReplacementTracker(cache, context.pods(), clock);
        OverrunBackoff overrunBackoff = new OverrunBackoff();
        overruns = new OverrunController(context, replacements, overrunBackoff);
        queue = new QueueUpdater(
                cache,
                grants,
                scheduler,
                replacements,
                new PredecessorTracker(cache, grants, agents, exits, clock),
                backoffs,
                overrunBackoff);
        evictions = new EvictionController(context, grants, agents, backoffs, exits, requests);
        workloads = new WorkloadController(context, grants, exits, queue, replacements);
        mirrors = new MirrorController(context, admissions);
        workQueues.add(gpuNodes.queue());
        workQueues.addAll(binder.queues());
        workQueues.addAll(evictions.queues());
        workQueues.addAll(List.of(replacements.queue(), workloads.queue(), mirrors.queue()));
        resyncAt = clock.instant().plus(RESYNC_INTERVAL);
    }

    /** The cache must have received every kind of object. */
    public static Controllers start(OperatorContext context, RequestWriter requests, AdmissionActivity admissions) {
        Controllers controllers = new Controllers(context, requests, admissions);
        try {
            controllers.subscribe();
        } catch (RuntimeException e) {
            controllers.close();
            throw e;
        }
        return controllers;
    }

    /** Decides and sends all that is due. Returns when to call again, if no change and no answer comes before then. */
    public Instant step() {
        Instant now = clock.instant();
        advanceTimers(now);
        refresh(now);
        while (scheduler.hasWork(now)) {
            schedule(now);
            refresh(now);
        }
        explain(now);
        workloads.positions().renew(now).forEach(workloads::markPod);
        workQueues.forEach(WorkQueue::dispatch);
        // A work queue may have withdrawn a grant.
        refresh(now);
        return Stream.concat(
                        workQueues.stream().map(WorkQueue::nextDue),
                        Stream.of(
                                backoffs.nextDue(),
                                agents.nextDue(),
                                allocators.nextDue(),
                                grants.nextDue(),
                                exits.nextDue(),
                                replacements.nextDue(),
                                queue.nextDue(),
                                scheduler.nextDue(),
                                workloads.positions().nextDue(),
                                explainAt))
                .flatMap(Optional::stream)
                .reduce(scheduler.hasWork(now) ? now : resyncAt, BinaryOperator.minBy(Comparator.naturalOrder()));
    }

    public Optional<WaitStatus> whyWaiting(String podUid) {
        return queue.whyWaiting(podUid);
    }

    public ClusterSnapshot snapshot() {
        return scheduler.snapshot();
    }

    @Override
    public void close() {
        subscriptions.forEach(Runnable::run);
    }

    private void schedule(Instant now) {
        for (Scheduler.Placed placed : scheduler.schedule(now)) {
            GpuPod pod = cache.gpuPod(placed.workload().pod().uid()).orElseThrow();
            grants.assume(
                    placed.node(),
                    new Grant(
                            placed.grantId(),
                            pod.ref(),
                            placed.gpus(),
                            pod.request().exclusive(),
                            pod.epoch(),
                            false));
            admissions.note(now);
        }
        if (!nominees.equals(scheduler.nominees())) {
            nominees = new HashMap<>(scheduler.nominees());
            gpuNodes.setNominees(nominees.values());
            evictions.preemptions().setNominees(nominees);
            nominees.values()
                    .forEach(nominee ->
                            workloads.markPod(nominee.workload().pod().uid()));
        }
    }

    /** Brings the grants, the snapshot and the queue up to date with what was marked. */
    private void refresh(Instant now) {
        for (String node : grants.takeDirty(now)) {
            grants.refresh(node, now).forEach(this::markPod);
            allocators.update(node, !agents.isUnresponsive(node), now);
            snapshot.updateGpuNode(node);
            gpuNodes.mark(node);
        }
        queue.refresh(now).forEach(workloads::markPod);
    }

    private void advanceTimers(Instant now) {
        exits.advance();
        allocators.advance(now).forEach(grants::markNode);
        for (String node : agents.advance()) {
            grants.markNode(node);
            grants.on(node).forEach(grant -> markPod(grant.grant().pod()));
        }
        for (String uid : backoffs.advance()) {
            grants.markPod(uid);
            Stream.concat(cache.gpuPod(uid).stream(), cache.gatedPodsOf(uid).stream())
                    .forEach(pod -> markPod(pod.ref()));
        }
        for (String podUid : replacements.advance()) {
            workloads.markPod(podUid);
            replacements.of(podUid).forEach(pod -> queue.mark(pod.uid()));
        }
        if (!resyncAt.isAfter(now)) {
            resyncAt = now.plus(RESYNC_INTERVAL);
            scheduler.unparkAll();
        }
    }

    private void explain(Instant now) {
        if (explainAt.filter(due -> !due.isAfter(now)).isPresent()) {
            explainAt = Optional.empty();
            explainedAt = now;
            scheduler
                    .reasons()
                    .explainSome()
                    .forEach(key -> scheduler
                            .waiting(key)
                            .ifPresent(
                                    workload -> workloads.markPod(workload.pod().uid())));
        }
        if (explainAt.isEmpty() && scheduler.reasons().hasWork()) {
            explainAt = Optional.of(Comparables.max(now.plus(EXPLAIN_AFTER), explainedAt.plus(EXPLAIN_INTERVAL)));
        }
    }

    private void subscribe() {
        replacements.start(cache.pods().records().stream()
                .flatMap(pod -> pod.asGpuPod().stream())
                .toList());
        follow(cache.namespaces(), this::onNamespace);
        follow(cache.budgets(), this::onBudget);
        follow(cache.limits().quotas(), (_, quota) -> queue.markQuota(quota.namespace()));
        follow(cache.nodes(), (_, node) -> onNode(node.facts().name()));
        follow(
                cache.policies(),
                (_, _) -> cache.nodes()
                        .records()
                        .forEach(node -> grants.markNode(node.facts().name())));
        follow(cache.leases(), (_, lease) -> agents.onLeaseRenewed(lease.name()));
        subscriptions.add(cache.storage().listen(queue::markClaim));
        follow(cache.storage().attachLimits(), (_, limits) -> onNode(limits.node()));
        followChanges(
                cache.slices(),
                (before, after) -> allocators.onSlice(before, after).forEach(grants::markNode));
        followChanges(cache.gpuNodes(), this::onGpuNode);
        followChanges(cache.workloads(), this::onWorkload);
        followChanges(cache.pods(), this::onPod);
        refresh(clock.instant());
        cache.gpuNodes()
                .records()
                .forEach(node -> node.spec().nominations().forEach(stored -> scheduler.restore(node.name(), stored)));
    }

    /** The handler gets the record before the change, if any, and the latest one, which may just have been deleted. */
    private <R> void follow(ObjectCache<?, R> objects, BiConsumer<Optional<R>, R> handler) {
        followChanges(
                objects,
                (before, after) -> handler.accept(before, after.or(() -> before).orElseThrow()));
    }

    private <R> void followChanges(ObjectCache<?, R> objects, BiConsumer<Optional<R>, Optional<R>> handler) {
        objects.records().forEach(record -> handler.accept(Optional.empty(), Optional.of(record)));
        subscriptions.add(objects.listen(handler));
    }

    private void onPod(Optional<PodRecord> before, Optional<PodRecord> after) {
        snapshot.onPod(before, after);
        allocators.onPod(before, after).forEach(grants::markNode);
        Optional<GpuPod> old = before.flatMap(PodRecord::asGpuPod);
        Optional<GpuPod> next = after.flatMap(PodRecord::asGpuPod);
        next.or(() -> old).ifPresent(pod -> {
            exits.onPod(pod, next.isEmpty());
            overruns.onPod(old, next);
            replacements.onPod(old, next);
            replacements.workloadOf(pod).predecessor().ifPresent(workloads::markPod);
            grants.markPod(pod.uid());
            pod.pin().ifPresent(pin -> grants.markNode(pin.node()));
            markPod(pod.ref());
            mirrors.mark(pod.ref());
            if (old.filter(each -> each.gated() && !pod.gated()).isPresent()) {
                admissions.note(clock.instant());
            }
        });
    }

    /** Has every controller look at the pod again, and at the pods that wait for it to leave. */
    private void markPod(PodRef pod) {
        queue.mark(pod.uid());
        binder.mark(pod);
        evictions.mark(pod);
        workloads.markPod(pod.uid());
        replacements.of(pod.uid()).forEach(next -> queue.mark(next.uid()));
        Optional.ofNullable(pod.owner())
                .filter(owner -> cache.workloads().withUid(owner).isPresent())
                .ifPresent(owner -> cache.gatedPodsOf(owner).forEach(next -> queue.mark(next.uid())));
    }

    private void onWorkload(Optional<WorkloadRecord> before, Optional<WorkloadRecord> after) {
        WorkloadRecord workload = after.or(() -> before).orElseThrow();
        workloads.mark(workload);
        cache.gatedPodsOf(workload.uid()).forEach(pod -> markPod(pod.ref()));
        workload.podUid().flatMap(cache::gpuPod).ifPresent(pod -> {
            evictions.mark(pod.ref());
            mirrors.mark(pod.ref());
        });
        if (!before.map(WorkloadRecord::generation).equals(after.map(WorkloadRecord::generation))
                && workload.mirrorOf().isEmpty()) {
            workload.podUid().ifPresent(grants::markPod);
            grants.ofOwner(workload.uid()).forEach(grant -> grants.markNode(grant.node()));
        }
        if (after.isEmpty() || workload.deleting() || workload.suspended()) {
            scheduler.remove(workload.uid());
        }
    }

    private void onGpuNode(Optional<GpuNodeRecord> before, Optional<GpuNodeRecord> after) {
        GpuNodeRecord node = after.or(() -> before).orElseThrow();
        agents.onGpuNode(before, after);
        grants.markNode(node.name());
        for (String podUid : exits.onGpuNode(node)) {
            workloads.markPod(podUid);
            cache.gpuPod(podUid).ifPresent(pod -> evictions.mark(pod.ref()));
        }
        Set<PodUsage> known = before.map(old -> Set.copyOf(old.status().pods())).orElse(Set.of());
        node.status().pods().stream()
                .filter(usage -> !known.contains(usage))
                .forEach(usage -> workloads.markPod(usage.pod().uid()));
        if (Stream.concat(before.stream(), after.stream())
                .anyMatch(each -> each.spec().driverUpgrade()
                        || !each.spec().drainedGpus().isEmpty())) {
            cache.pinnedTo(node.name()).forEach(pod -> evictions.mark(pod.ref()));
        }
    }

    private void onNode(String name) {
        scheduler.snapshot().putNode(name, cache.nodes().named(name).map(NodeRecord::facts));
        grants.markNode(name);
        grants.on(name).forEach(grant -> markPod(grant.grant().pod()));
    }

    private void onNamespace(Optional<NamespaceRecord> before, NamespaceRecord namespace) {
        snapshot.updateNamespace(namespace.name());
        queue.markNamespace(namespace.name());
        if (!before.map(NamespaceRecord::settings).orElse(Map.of()).equals(namespace.settings())) {
            grants.markNamespace(namespace.name());
            cache.pods().records().stream()
                    .map(PodRecord::ref)
                    .filter(pod -> pod.namespace().equals(namespace.name()))
                    .forEach(pod -> workloads.markPod(pod.uid()));
        }
    }

    private void onBudget(Optional<BudgetRecord> before, BudgetRecord budget) {
        snapshot.updateBudget(budget.key());
        if (!before.map(BudgetRecord::pods)
                .equals(cache.budgets().named(budget.key()).map(BudgetRecord::pods))) {
            queue.markNamespace(budget.namespace());
            grants.markNamespace(budget.namespace());
        }
    }
}
