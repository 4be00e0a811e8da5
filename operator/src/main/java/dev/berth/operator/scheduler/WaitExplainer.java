package dev.berth.operator.scheduler;

import static java.util.Objects.requireNonNullElse;

import dev.berth.api.Names;
import dev.berth.api.PodNaming;
import dev.berth.operator.placement.ClusterSnapshot;
import dev.berth.operator.placement.GpuInventory;
import dev.berth.operator.placement.GpuRequirement;
import dev.berth.operator.placement.PendingGang;
import dev.berth.operator.placement.PendingWorkload;
import dev.berth.operator.placement.SnapshotChanges;
import dev.berth.operator.placement.VictimRules;
import dev.berth.operator.queue.SchedulingQueue;
import dev.berth.operator.queue.WaitReason;
import dev.berth.operator.queue.WaitStatus;
import dev.berth.operator.queue.WorkloadGroup;
import dev.berth.request.Sizes;
import java.util.HashMap;
import java.util.HashSet;
import java.util.LinkedHashSet;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import java.util.OptionalLong;
import java.util.SequencedSet;
import java.util.Set;
import java.util.TreeSet;

/**
 * Works out why each group of workloads waits. That takes a look at every node, so it is done apart from the cycle and
 * a few groups at a time. No grant rests on these reasons.
 */
public final class WaitExplainer {
    static final int NODE_VISITS_PER_STEP = 5000;
    /** So many messages give figures. The others stay the same as pods come and go, which spares a long queue writes. */
    private static final int EXPLAINED_IN_FULL = 50;

    private record Reason(WaitStatus inFull, WaitStatus inShort) {}

    private final ClusterSnapshot snapshot;
    private final SchedulingQueue queue;
    private final NominationTracker nominations;
    private final ReservationTracker reservations;
    private final SchedulingStrategy strategy;
    private final Map<WorkloadGroup, Reason> known = new HashMap<>();
    private final SequencedSet<WorkloadGroup> round = new LinkedHashSet<>();
    private Set<String> firstInQueue = Set.of();
    private boolean outdated;
    private boolean queueChanged;

    WaitExplainer(
            ClusterSnapshot snapshot,
            SchedulingQueue queue,
            NominationTracker nominations,
            ReservationTracker reservations,
            SchedulingStrategy strategy) {
        this.nominations = nominations;
        this.snapshot = snapshot;
        this.queue = queue;
        this.reservations = reservations;
        this.strategy = strategy;
    }

    public boolean hasWork() {
        return queueChanged || outdated || !round.isEmpty();
    }

    /** Explains the new groups and then the next of the others. Returns the keys whose reason may have changed. */
    public Set<String> explainSome() {
        known.keySet().removeIf(group -> group.members().isEmpty());
        if (round.isEmpty() && outdated) {
            round.addAll(queue.groups());
            outdated = false;
        }
        queue.groups().stream()
                .filter(group -> !known.containsKey(group))
                .toList()
                .reversed()
                .forEach(round::addFirst);
        queueChanged = false;
        Set<String> changed = new TreeSet<>(firstInQueue);
        firstInQueue = new HashSet<>(queue.firstKeys(EXPLAINED_IN_FULL));
        changed.addAll(firstInQueue);
        for (int visits = 0;
                visits < NODE_VISITS_PER_STEP && !round.isEmpty();
                visits += snapshot.nodes().size() + 1) {
            WorkloadGroup group = round.removeFirst();
            if (!group.members().isEmpty()) {
                Reason reason = nominations.asSeenBy(group.head(), () -> explain(group.head()));
                Reason before = known.put(group, reason);
                if (before == null || !before.inShort.equals(reason.inShort)) {
                    group.members().forEach(member -> changed.add(member.key()));
                }
            }
        }
        return changed;
    }

    void outdate(SnapshotChanges changes) {
        boolean anyWaiting = !queue.isEmpty();
        queueChanged = anyWaiting || !known.isEmpty();
        outdated = anyWaiting && (outdated || !changes.isEmpty());
    }

    Optional<WaitStatus> of(String key) {
        return queue.groupOf(key)
                .map(known::get)
                .map(reason -> firstInQueue.contains(key) ? reason.inFull : reason.inShort);
    }

    private Reason explain(PendingWorkload workload) {
        VictimRules rules = VictimRules.of(workload, snapshot);
        Optional<WaitStatus> simple = workload.members().stream()
                .map(PendingWorkload::requirement)
                .distinct()
                .flatMap(requirement -> noGpuFits(requirement).stream())
                .findFirst()
                .or(() -> pastQuota(workload))
                .or(() -> pastCap(rules));
        if (simple.isPresent()) {
            return new Reason(simple.get(), simple.get());
        }
        PendingWorkload blocked =
                workload.gang().isEmpty() ? workload : memberWithNoRoom(rules).orElse(null);
        FitError error = new FitError(requireNonNullElse(blocked, workload), snapshot, strategy.placement());
        WaitStatus inFull = blocked == null ? noRoomForGang(rules) : error.why();
        return new Reason(inFull, inFull.reason() == WaitReason.InsufficientVram ? error.withoutFigures() : inFull);
    }

    /** A member that would not fit even alone. */
    private Optional<PendingWorkload> memberWithNoRoom(VictimRules rules) {
        return rules.workload().gang().orElseThrow().byKind(snapshot.occupancy()).values().stream()
                .map(List::getFirst)
                .filter(member -> {
                    Planner alone = Planner.of(VictimRules.of(member, snapshot), strategy);
                    return alone.later(snapshot.nodes())
                            .or(() -> alone.preempting(snapshot.nodes()))
                            .isEmpty();
                })
                .findFirst();
    }

    private WaitStatus noRoomForGang(VictimRules rules) {
        PendingGang gang = rules.workload().gang().orElseThrow();
        long withRoom = new GangPlanner(rules, strategy).membersWithRoom();
        return new WaitStatus(
                WaitReason.InsufficientVram,
                "Its gang needs room for " + gang.members().size() + " pods at once"
                        + gang.topology()
                                .map(label -> " on nodes with one value of " + label)
                                .orElse("")
                        + (withRoom < gang.members().size()
                                ? ", and the GPUs have room for " + withRoom + "."
                                : ". The GPUs have room, but the nodes' other resources or the pods' constraints do not allow it."));
    }

    private Optional<WaitStatus> pastCap(VictimRules rules) {
        return rules.claim()
                .exceededCap()
                .map(FitError::pastCap)
                .or(() -> reservations
                        .capOwnerAheadOf(rules)
                        .map(first -> new WaitStatus(
                                WaitReason.QueueLimitReached,
                                "What its GpuQueue may still take is kept for "
                                        + PodNaming.nameFor(
                                                rules.workload().pod().namespace(), first.pod())
                                        + ", which is ahead in the queue.")));
    }

    private Optional<WaitStatus> noGpuFits(GpuRequirement requirement) {
        GpuInventory inventory = snapshot.inventory();
        if (inventory.smallestGrantMiB(requirement).isPresent()) {
            return Optional.empty();
        }
        return Optional.of(
                inventory.isComplete()
                        ? new WaitStatus(
                                WaitReason.NoCardFits,
                                "Needs " + requirement.text() + ", but " + inventory.shortfall(requirement) + ".")
                        : new WaitStatus(
                                WaitReason.NoGpusReported,
                                "No GPU known so far can hold it, and some GPU nodes have not reported theirs."));
    }

    private Optional<WaitStatus> pastQuota(PendingWorkload workload) {
        String namespace = workload.pod().namespace();
        OptionalLong quota = snapshot.namespace(namespace).quotaMiB();
        if (quota.isEmpty()) {
            return Optional.empty();
        }
        String limit = "the Namespace's " + Names.VRAM_QUOTA + " of " + Sizes.format(quota.getAsLong());
        long neededMiB = snapshot.inventory().smallestGrantMiB(workload).orElseThrow();
        if (neededMiB > snapshot.quotaLeftMiB(namespace)) {
            return Optional.of(new WaitStatus(
                    WaitReason.QuotaExceeded, "A grant of " + Sizes.format(neededMiB) + " would pass " + limit + "."));
        }
        return reservations
                .quotaOwnerAheadOf(workload)
                .map(first -> new WaitStatus(
                        WaitReason.ReservedForOlder,
                        "What is left of " + limit + " is kept for " + PodNaming.nameFor(namespace, first.pod())
                                + ", which is ahead in the queue."));
    }
}
