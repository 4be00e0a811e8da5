package dev.berth.operator.binding;

import static java.util.Objects.requireNonNullElse;

import dev.berth.api.Alarm;
import dev.berth.api.Conditions;
import dev.berth.api.DisruptionCause;
import dev.berth.api.FreezeReport;
import dev.berth.api.GpuLink;
import dev.berth.api.GpuNodeStatus;
import dev.berth.api.GpuShare;
import dev.berth.api.GpuStatus;
import dev.berth.api.Grant;
import dev.berth.api.GrantAnswer;
import dev.berth.api.PodRef;
import dev.berth.api.PowerPolicySpec;
import dev.berth.operator.cache.BudgetRecord;
import dev.berth.operator.cache.ClusterCache;
import dev.berth.operator.cache.GpuNodeRecord;
import dev.berth.operator.cache.GpuPod;
import dev.berth.operator.cache.NodeRecord;
import dev.berth.operator.cache.PodRecord;
import dev.berth.operator.cache.PolicyRecord;
import dev.berth.operator.cache.QueueTimes;
import dev.berth.operator.node.AgentLiveness;
import dev.berth.operator.node.GpuInjection;
import dev.berth.operator.node.OtherAllocators;
import dev.berth.operator.placement.Allocation;
import dev.berth.operator.placement.AllocationIndex;
import dev.berth.operator.placement.ClusterSnapshot;
import dev.berth.operator.placement.Gpu;
import dev.berth.operator.placement.GpuRequirement;
import dev.berth.operator.placement.NamespaceQuota;
import dev.berth.operator.placement.NodeState;
import dev.berth.operator.placement.PreemptionRank;
import dev.berth.operator.placement.QueueOrder;
import dev.berth.operator.placement.filter.AssignedPod;
import dev.berth.operator.placement.filter.Selector;
import dev.berth.operator.placement.share.QueueConfig;
import dev.berth.operator.queue.Backoffs;
import dev.berth.request.Sizes;
import dev.berth.request.Text;
import java.time.Instant;
import java.util.HashMap;
import java.util.HashSet;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import java.util.OptionalInt;
import java.util.OptionalLong;
import java.util.Set;
import java.util.function.Predicate;
import java.util.stream.Collectors;

/** Translates the cache's records and the tracked grants into the scheduler's snapshot, one change at a time. */
public final class SnapshotUpdater {
    private static final int PROCESSES_NAMED = 3;
    /** The pods of these controllers never end by themselves. */
    private static final List<String> SERVICE_KINDS =
            List.of("ReplicaSet", "ReplicationController", "StatefulSet", "DaemonSet");

    private final ClusterCache cache;
    private final GrantTracker grants;
    private final OtherAllocators allocators;
    private final AgentLiveness agents;
    private final Backoffs backoffs;
    private final Selector selector;
    private final GpuInjection injection;
    private final ClusterSnapshot snapshot;

    /** The overrun GPUs of each node that has any, as of its last update. */
    private final Map<String, Set<String>> overruns = new HashMap<>();

    public SnapshotUpdater(
            ClusterCache cache,
            GrantTracker grants,
            OtherAllocators allocators,
            AgentLiveness agents,
            Backoffs backoffs,
            SchedulerConfig config,
            ClusterSnapshot snapshot) {
        this.cache = cache;
        this.grants = grants;
        this.allocators = allocators;
        this.agents = agents;
        this.backoffs = backoffs;
        this.selector = config.gpuNodes();
        this.injection = config.injection();
        this.snapshot = snapshot;
    }

    public void onPod(Optional<PodRecord> before, Optional<PodRecord> after) {
        Optional<AssignedPod> old = before.flatMap(SnapshotUpdater::assigned);
        Optional<AssignedPod> next = after.flatMap(SnapshotUpdater::assigned);
        if (!old.equals(next)) {
            old.ifPresent(snapshot::removePod);
            next.ifPresent(snapshot::addPod);
        }
    }

    public void updateNamespace(String name) {
        snapshot.putNamespace(
                name,
                cache.namespaces()
                        .named(name)
                        .map(namespace -> new NamespaceQuota(
                                namespace.labels(),
                                namespace.quotaProblem().isPresent() ? OptionalLong.empty() : namespace.quotaMiB())));
    }

    public void updateBudget(String key) {
        snapshot.putBudget(
                key,
                cache.budgets()
                        .named(key)
                        .map(budget -> OptionalInt.of(budget.disruptionsAllowed()))
                        .orElse(OptionalInt.empty()));
    }

    /** The allocations of the pods that have not {@code changed} are kept as they are. */
    public void updateGpuNode(String name, Predicate<PodRef> changed) {
        NodeRecord node = cache.nodes().named(name).orElse(null);
        Optional<GpuNodeRecord> stored = cache.gpuNodes().named(name);
        if (node == null
                || (!selector.matches(node.facts().labels())
                        && stored.isEmpty()
                        && grants.on(name).isEmpty())) {
            snapshot.removeGpuNode(name);
            overruns.remove(name);
            return;
        }
        GpuNodeStatus status = stored.map(GpuNodeRecord::status).orElse(GpuNodeStatus.NONE);
        Set<String> overrun = overrunGpus(status);
        boolean sameOverruns = overrun.equals(overruns.getOrDefault(name, Set.of()));
        overruns.compute(name, (_, _) -> overrun.isEmpty() ? null : overrun);
        snapshot.putGpuNode(new NodeState(
                node.facts(),
                status.gpus().stream().map(SnapshotUpdater::gpu).toList(),
                grants.on(name).stream()
                        .filter(TrackedGrant::takesMemory)
                        .map(grant -> snapshot.allocations()
                                .get(grant.grant().id())
                                .filter(_ -> sameOverruns
                                        && !changed.test(grant.grant().pod()))
                                .map(AllocationIndex.Entry::allocation)
                                .orElseGet(() -> grant.frozen()
                                        ? allocation(grant, overrun).frozen()
                                        : allocation(grant, overrun)))
                        .toList(),
                PolicyRecord.governing(cache.policies().records(), node.facts())
                        .map(PolicyRecord::spec)
                        .orElse(PowerPolicySpec.DEFAULTS)
                        .maxPodsPerGpu(),
                unavailable(node, status),
                status.gpus().isEmpty() && !agents.isUnresponsive(name)));
    }

    /** Berth's own pods count through their grants. Any other counts from when kube-scheduler nominates or binds it. */
    private static Optional<AssignedPod> assigned(PodRecord pod) {
        if (!(pod instanceof PodRecord.Other other) || pod.ended()) {
            return Optional.empty();
        }
        return other.boundTo()
                .or(other::nominatedTo)
                .map(node -> new AssignedPod(pod.ref().uid(), node, pod.info(), !pod.live()));
    }

    private Optional<String> unavailable(NodeRecord node, GpuNodeStatus status) {
        if (!selector.matches(node.facts().labels())) {
            return Optional.of("no longer labelled as a GPU node");
        }
        if (allocators.existOn(node.facts().name())) {
            return Optional.of("it advertises nvidia.com/gpu or has another GPU allocator, so Berth does not share it");
        }
        if (node.isUpgradingDriver()) {
            return Optional.of(NodeState.UPGRADING_DRIVER);
        }
        if (injection.automatic()
                && injection.mode() == GpuInjection.Mode.DRA
                && node.draObstacle().isPresent()) {
            return node.draObstacle();
        }
        if (agents.isUnresponsive(node.facts().name())) {
            return Optional.of("its agent does not answer");
        }
        return Conditions.holds(status.conditions(), GpuNodeStatus.READY)
                ? Optional.empty()
                : Optional.of("its agent is not ready");
    }

    private Allocation allocation(TrackedGrant tracked, Set<String> overrunGpus) {
        Grant grant = tracked.grant();
        List<GrantAnswer.Use> uses = tracked.answer().map(GrantAnswer::gpus).orElse(List.of());
        Map<String, Long> booked = new HashMap<>();
        grant.gpus().forEach(gpu -> booked.put(gpu.uuid(), gpu.vramMiB()));
        uses.forEach(use -> booked.merge(use.uuid(), use.usedMiB(), Math::max));
        Optional<GpuPod> pod =
                cache.gpuPod(grant.pod().uid()).filter(_ -> tracked.state().inForce());
        // A pod that is over its grant causes the shortage on its GPU, so its neighbours are not preempted.
        boolean shielded = booked.keySet().stream().anyMatch(overrunGpus::contains)
                && uses.stream().noneMatch(SnapshotUpdater::isOver);
        Allocation.State state = switch (tracked.state()) {
            case GrantState.Leaving _, GrantState.Releasing _ -> Allocation.State.LEAVING;
            // A withdrawal is certain, and takes a moment unless the pod cannot be patched at all.
            case GrantState.Withdrawing _ ->
                backoffs.whyHeld(grant.pod()).isPresent() ? Allocation.State.FIXED : Allocation.State.LEAVING;
            case GrantState.Stuck _ -> Allocation.State.FIXED;
            default -> staying(pod.orElseThrow(), tracked, shielded);
        };
        return new Allocation(
                grant.id(),
                grant.pod(),
                pod.map(each -> new QueueOrder(
                                cache.priorityOf(each),
                                grants.gangs().isExtra(each),
                                each.lineage().queuedAt(),
                                each.uid()))
                        .orElseGet(() -> new QueueOrder(
                                Integer.MAX_VALUE, Instant.EPOCH, grant.pod().uid())),
                pod.map(cache::rankOf)
                        .orElseGet(() -> PreemptionRank.inNamespace(grant.pod().namespace(), Integer.MAX_VALUE)
                                .inQueue(cache.queueOf(grant.pod().namespace()).orElse(QueueConfig.IMPLICIT))),
                Map.copyOf(booked),
                grant.gpus().stream().mapToLong(GpuShare::vramMiB).sum(),
                grant.exclusive(),
                state,
                // A pod that is not ready draws on no budget. The dry run tells whether it may be evicted all the same.
                pod
                        .filter(each -> each.live() && each.health().ready())
                        .map(cache::budgetsOver)
                        .orElse(List.of())
                        .stream()
                        .map(BudgetRecord::key)
                        .sorted()
                        .toList(),
                pod.filter(SnapshotUpdater::isService).isPresent() ? Instant.MIN : tracked.since(),
                pod.map(each -> new Allocation.Occupant(
                        GpuRequirement.of(each.request()),
                        each.info(),
                        !each.live(),
                        grants.gangs().gangOf(each),
                        tracked.freeze().idle(),
                        each.request().freezes() && tracked.freeze().obstacle().isEmpty(),
                        runsSince(each, tracked))));
    }

    private static Optional<Instant> runsSince(GpuPod pod, TrackedGrant tracked) {
        Optional<GrantAnswer> answer = tracked.answer();
        if (!tracked.frozen()
                && answer.filter(each -> each.frozen() || each.freezeIs(FreezeReport.State.Thawing))
                        .isPresent()) {
            return Optional.empty();
        }
        return answer.map(GrantAnswer::thawedAt)
                .flatMap(QueueTimes::parse)
                .or(() -> pod.info().importance().startedAt());
    }

    private static boolean isService(GpuPod pod) {
        return SERVICE_KINDS.stream().anyMatch(pod.lineage()::isOwnedBy);
    }

    private Allocation.State staying(GpuPod pod, TrackedGrant tracked, boolean shielded) {
        boolean onlyFreezes = pod.request().freezes() && !cache.isRecreated(pod);
        if (!cache.isPreemptible(pod)
                || (onlyFreezes
                        && (tracked.frozen()
                                || tracked.isStuck()
                                || tracked.freeze().obstacle().isPresent()))) {
            return Allocation.State.FIXED;
        }
        if (backoffs.isProtected(pod.ref())) {
            return Allocation.State.PROTECTED;
        }
        if (pod.requests().eviction().isPresent() || (tracked.freeze().request().isPresent() && !tracked.frozen())) {
            return Allocation.State.CHECKPOINTING;
        }
        return shielded ? Allocation.State.FIXED : Allocation.State.PREEMPTIBLE;
    }

    private static Gpu gpu(GpuStatus gpu) {
        String processes = gpu.otherProcesses().stream()
                .limit(PROCESSES_NAMED)
                .map(process ->
                        "pid " + process.pid() + (process.name() == null ? "" : " " + Text.quote(process.name())))
                .collect(Collectors.joining(", "));
        String others = gpu.otherMiB() == 0
                ? ""
                : Sizes.format(gpu.otherMiB()) + " is held by unmanaged processes"
                        + (processes.isEmpty() ? "" : ": " + processes);
        return new Gpu(
                gpu.index(),
                gpu.uuid(),
                gpu.model(),
                gpu.usableMiB(),
                gpu.otherMiB(),
                others,
                gpu.exclusiveProcess(),
                gpu.available() ? Optional.empty() : Optional.of(requireNonNullElse(gpu.reason(), "no reason given")),
                GpuLink.parse(gpu.links()));
    }

    /** The GPUs whose figures include memory that a pod should not hold. That may be a GPU which it was not given. */
    private static Set<String> overrunGpus(GpuNodeStatus status) {
        Set<String> gpus = new HashSet<>();
        for (GrantAnswer answer : status.grants()) {
            answer.gpus().stream().filter(SnapshotUpdater::isOver).forEach(use -> gpus.add(use.uuid()));
            if (answer.alarm() != null && answer.alarm().cause() == DisruptionCause.VramOverrun) {
                status.gpus().stream()
                        .filter(gpu -> gpu.podProcesses().stream()
                                .anyMatch(process ->
                                        process.podUid().equals(answer.pod().uid())))
                        .forEach(gpu -> gpus.add(gpu.uuid()));
            }
        }
        return gpus;
    }

    private static boolean isOver(GrantAnswer.Use use) {
        return Alarm.isOverrun(use.usedMiB(), use.vramMiB());
    }
}
