package dev.berth.operator.scheduler;

import dev.berth.api.GpuShare;
import dev.berth.operator.placement.Allocation;
import dev.berth.operator.placement.AllocationIndex;
import dev.berth.operator.placement.Assignment;
import dev.berth.operator.placement.ClusterSnapshot;
import dev.berth.operator.placement.NodeInfo;
import dev.berth.operator.placement.PendingWorkload;
import dev.berth.operator.placement.SnapshotChanges;
import dev.berth.operator.placement.Transaction;
import dev.berth.operator.placement.VictimRules;
import dev.berth.operator.placement.filter.NodeFilter;
import dev.berth.operator.placement.share.QueueCap;
import dev.berth.operator.placement.share.QueueConfig;
import dev.berth.operator.queue.SchedulingQueue;
import dev.berth.operator.queue.WaitReason;
import dev.berth.operator.queue.WaitStatus;
import dev.berth.operator.queue.WorkloadGroup;
import java.time.Instant;
import java.util.ArrayList;
import java.util.Collection;
import java.util.Comparator;
import java.util.Deque;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import java.util.Set;
import java.util.function.Supplier;
import java.util.stream.Stream;

/**
 * Serves the waiting workloads in order. Each one starts, is nominated for memory that is being cleared, or is parked
 * until something changes that could help it. The scheduler does no I/O and reads no clock.
 */
public final class Scheduler {
    /** A new grant for one pod. The snapshot already counts it. */
    public record Placed(String grantId, PendingWorkload workload, String node, List<GpuShare> gpus) {}

    private final SchedulingStrategy strategy;
    private final Supplier<String> ids;
    private final ClusterSnapshot snapshot = new ClusterSnapshot();
    private final SchedulingQueue queue = new SchedulingQueue(snapshot.occupancy());
    private final NominationTracker nominations = new NominationTracker(snapshot);
    private final ReservationTracker reservations;
    private final WaitExplainer reasons;
    private final List<Placed> placed = new ArrayList<>();
    private boolean queueChanged;
    /** A nomination changed after a workload had been planned around it, so another cycle is needed. */
    private boolean nominationFreed;

    /** {@code ids} supplies grant IDs that were never used before. */
    public Scheduler(SchedulingStrategy strategy, Supplier<String> ids) {
        this.strategy = strategy;
        this.ids = ids;
        this.reservations = new ReservationTracker(snapshot, strategy);
        this.reasons = new WaitExplainer(snapshot, queue, nominations, reservations, strategy);
    }

    public ClusterSnapshot snapshot() {
        return snapshot;
    }

    /** Adds a workload to the queue, or updates it. It keeps its nomination if that still suits it. */
    public void enqueue(PendingWorkload workload) {
        if (waiting(workload.key()).filter(workload::equals).isPresent()) {
            return;
        }
        Nominee nominee = nominations.all().get(workload.key());
        if (nominee == null) {
            reservations.remove(workload.key());
            queue.add(workload);
        } else {
            nominations.putUnchecked(new Nominee(workload, nominee.places(), nominee.victims()));
        }
        queueChanged = true;
    }

    public void remove(String key) {
        queueChanged |= waiting(key).isPresent();
        queue.remove(key);
        nominations.remove(key);
        reservations.remove(key);
    }

    /** Keeps these places for a waiting workload, which the next cycle checks. They come from storage, or from a gang's lost member. */
    public void keep(String key, List<Nominee.Place> places, List<String> victimIds) {
        List<Nominee.Place> known = places.stream()
                .filter(place -> snapshot.node(place.node()).isPresent())
                .toList();
        waiting(key).filter(_ -> !known.isEmpty()).ifPresent(workload -> {
            remove(key);
            nominations.putUnchecked(Nominee.of(
                    workload,
                    known,
                    victimIds.stream()
                            .flatMap(id -> snapshot.allocations().get(id).stream())
                            .map(AllocationIndex.Entry::allocation)
                            .toList()));
        });
    }

    /** Replaces the tree of queues. Work that runs is not disturbed by that, unless a waiting workload may now reclaim it. */
    public void putQueues(Collection<QueueConfig> queues) {
        snapshot.putQueues(queues);
        unparkAll();
    }

    /** All the waiting workloads, the nominees included. */
    public Stream<PendingWorkload> allWaiting() {
        return Stream.concat(
                nominations.all().values().stream().map(Nominee::workload),
                queue.groups().stream().flatMap(group -> group.members().stream()));
    }

    /** Has the next cycle try every workload on every node. */
    public void unparkAll() {
        queue.groups().forEach(group -> group.setParked(false));
        queueChanged = true;
    }

    public Optional<PendingWorkload> waiting(String key) {
        return Optional.ofNullable(nominations.all().get(key))
                .map(Nominee::workload)
                .or(() -> queue.get(key));
    }

    /** Returns the nominees by their workload's key. */
    public Map<String, Nominee> nominees() {
        return nominations.all();
    }

    /** The queued workloads that could start, but wait for one of these reasons. */
    public List<PendingWorkload> waitingFor(Set<WaitReason> wanted) {
        return queue.groups().stream()
                .flatMap(group -> group.members().stream())
                .filter(workload -> workload.mayStart()
                        && whyWaiting(workload.key())
                                .map(WaitStatus::reason)
                                .filter(wanted::contains)
                                .isPresent())
                .toList();
    }

    public WaitExplainer reasons() {
        return reasons;
    }

    public Optional<WaitStatus> whyWaiting(String key) {
        return Optional.ofNullable(nominations.all().get(key))
                .map(Nominee::reason)
                .or(() -> reasons.of(key));
    }

    /** When a cycle is needed even if nothing changes. */
    public Optional<Instant> nextDue() {
        Optional<Instant> minRuntimeEnd = snapshot.shares().nextDue().filter(_ -> !queue.isEmpty());
        return Stream.concat(reservations.nextDue().stream(), minRuntimeEnd.stream())
                .min(Comparator.naturalOrder());
    }

    public boolean hasWork(Instant now) {
        return queueChanged
                || !snapshot.changes().isEmpty()
                || nextDue().filter(due -> !due.isAfter(now)).isPresent();
    }

    /** Runs one cycle, and returns the new grants in the queue's order. */
    public List<Placed> schedule(Instant now) {
        placed.clear();
        nominationFreed = false;
        snapshot.shares().advance(now);
        reservations.advance(now).forEach(key -> queue.groupOf(key).ifPresent(group -> group.setParked(false)));
        queue.regroup();
        Deque<Nominee> unchecked = nominations.rollBackAll();
        if (snapshot.shares().isEnabled()) {
            nominations.applyEarly(unchecked);
        }
        QueueCursor cursor = new QueueCursor(queue, snapshot);
        WorkloadGroup group = cursor.peek();
        while (group != null || !unchecked.isEmpty()) {
            if (group == null
                    || (!unchecked.isEmpty()
                            && priority(unchecked.getFirst())
                                    >= group.head().order().priority())) {
                checkNominees(unchecked, now);
            } else {
                cursor.pass(group.head());
                nominations.arrangeFor(group.head(), unchecked);
                serve(group, now);
            }
            group = cursor.peek();
        }
        reasons.outdate(snapshot.changes());
        if (!nominationFreed) {
            snapshot.changes().clear();
        }
        queueChanged = false;
        return List.copyOf(placed);
    }

    /** Applies the nominations of the highest priority that is left, and plans again those that a change concerns. */
    private void checkNominees(Deque<Nominee> unchecked, Instant now) {
        List<Nominee> peers = new ArrayList<>(List.of(unchecked.removeFirst()));
        while (!unchecked.isEmpty() && priority(unchecked.getFirst()) == priority(peers.getFirst())) {
            peers.add(unchecked.removeFirst());
        }
        peers.forEach(nominations::apply);
        for (Nominee nominee : peers) {
            PendingWorkload workload = nominee.workload();
            nominations.arrangeFor(workload, unchecked);
            if (isOutdated(nominee)) {
                planAgain(nominee, now);
                nominationFreed |= nominations.changedSinceRespected(nominee);
            }
        }
    }

    private boolean isOutdated(Nominee nominee) {
        PendingWorkload workload = nominee.workload();
        Set<NodeInfo> changed = snapshot.changes().nodes();
        boolean local = workload.members().stream()
                .allMatch(member -> NodeFilter.isLocal(member.needs(), snapshot.occupancy()));
        VictimRules rules = VictimRules.of(workload, snapshot);
        // What a queue's limit leaves depends on every node.
        return (!rules.claim().caps().isEmpty() && !changed.isEmpty())
                || nominee.places().stream()
                        .anyMatch(place -> snapshot.node(place.node())
                                .map(changed::contains)
                                .orElse(true))
                || nominations.victimsOf(nominee).stream().anyMatch(victim -> changed.contains(victim.node()))
                || !promising(rules, changedFor(workload, local)).isEmpty();
    }

    /** A nominee stays on its nodes for as long as it can, unless it needs fewer victims or less time elsewhere. */
    private void planAgain(Nominee nominee, Instant now) {
        PendingWorkload workload = nominee.workload();
        List<NodeInfo> own = nominee.nodesIn(snapshot);
        nominations.rollBack(workload.key());
        List<Allocation> victims = nominations.victimsOf(nominee).stream()
                .map(AllocationIndex.Entry::allocation)
                .filter(victim -> !snapshot.absentLater(victim.id()))
                .toList();
        Planner planner = Planner.of(VictimRules.of(workload, snapshot).keeping(victims), strategy);
        Optional<Plan> start = workload.mayStart()
                ? planner.now(own)
                        .or(() -> planner.now(snapshot.nodes()))
                        .or(() -> planner.unchanged(nominee.places(), List.of(), true))
                : Optional.empty();
        if (start.isPresent()) {
            place(workload, start.get(), now);
            return;
        }
        Optional<Nominee> next = planner.later(own)
                .or(() -> planner.later(snapshot.nodes()))
                .or(() -> planner.preempting(nominee.victims().isEmpty() ? snapshot.nodes() : own))
                .map(plan -> planner.unchanged(nominee.places(), plan.victims(), false)
                        .orElse(plan))
                .or(() -> planner.unchanged(
                        nominee.places(), snapshot.allocations().withGangs(victims, snapshot::absentLater), false))
                .map(plan -> Nominee.of(workload, plan));
        if (!next.equals(Optional.of(nominee))) {
            nominations.remove(workload.key());
        }
        if (next.isEmpty()) {
            queue.add(workload);
            queue.groupOf(workload.key()).orElseThrow().setParked(false);
        } else if (next.get().equals(nominee)) {
            nominations.apply(nominee);
        } else {
            nominate(next.get());
        }
    }

    /** Serves the group's head. If that leaves the queue, the cycle comes to the next member in its turn. */
    private void serve(WorkloadGroup group, Instant now) {
        PendingWorkload workload = group.head();
        VictimRules rules = VictimRules.of(workload, snapshot);
        boolean barred = reservations.capOwnerAheadOf(rules).isPresent();
        boolean sharesChanged = snapshot.shares().isEnabled()
                && group.updateOutlook(List.of(barred, rules.claim().outlook()));
        boolean afresh = !group.isParked() || sharesChanged;
        Collection<NodeInfo> nodes = afresh ? snapshot.nodes() : changedFor(workload, group.isLocal());
        if (barred || waitsForQuota(workload, afresh, now)) {
            group.setParked(true);
            return;
        }
        List<NodeInfo> promising = promising(rules, nodes);
        // A gang that could use one changed node needs the unchanged ones too.
        if (!promising.isEmpty()
                && startOrNominate(rules, workload.gang().isPresent() ? snapshot.nodes() : promising, now)) {
            return;
        }
        Optional<QueueCap> cap = rules.claim().exceededCap();
        if (cap.isEmpty()) {
            reservations.reserveGpus(rules, nodes, now);
        } else if (afresh) {
            reservations.reserveCap(rules, cap.get(), now);
        }
        group.setParked(true);
    }

    private boolean waitsForQuota(PendingWorkload workload, boolean afresh, Instant now) {
        String namespace = workload.pod().namespace();
        if (snapshot.namespace(namespace).quotaMiB().isEmpty()) {
            return false;
        }
        long neededMiB = snapshot.inventory().smallestGrantMiB(workload).orElse(0);
        boolean waits = neededMiB > snapshot.quotaLeftMiB(namespace)
                || reservations.quotaOwnerAheadOf(workload).isPresent();
        if (waits && (afresh || snapshot.changes().namespaces().contains(namespace))) {
            reservations.reserveQuota(workload, neededMiB, now);
        }
        return waits;
    }

    /** The nodes on which any of the workload's pods might fit. */
    private List<NodeInfo> promising(VictimRules rules, Collection<NodeInfo> nodes) {
        PendingWorkload workload = rules.workload();
        return workload.members().stream()
                .map(PendingWorkload::shape)
                .distinct()
                .flatMap(shape -> snapshot.promising(workload, shape, rules, nodes).stream())
                .toList();
    }

    private boolean startOrNominate(VictimRules rules, List<NodeInfo> nodes, Instant now) {
        PendingWorkload workload = rules.workload();
        Planner planner = Planner.of(rules, strategy);
        Optional<Plan> start = workload.mayStart() ? planner.now(nodes) : Optional.empty();
        if (start.isPresent()) {
            place(workload, start.get(), now);
            return true;
        }
        Optional<Plan> later = planner.later(nodes).or(() -> planner.preempting(nodes));
        later.ifPresent(plan -> nominate(Nominee.of(workload, plan)));
        return later.isPresent();
    }

    private void place(PendingWorkload workload, Plan plan, Instant now) {
        remove(workload.key());
        Transaction transaction = snapshot.begin();
        for (int i = 0; i < plan.assignments().size(); i++) {
            PendingWorkload member = workload.members().get(i);
            Assignment assignment = plan.assignments().get(i);
            String id = ids.get();
            transaction.allocate(
                    assignment.node(), Allocation.of(id, member, assignment.gpus(), Allocation.State.FIXED, now));
            snapshot.changes().nodes().add(assignment.node());
            placed.add(new Placed(id, member, assignment.node().name(), assignment.gpus()));
        }
        transaction.commit();
    }

    private void nominate(Nominee nominee) {
        remove(nominee.workload().key());
        nominations.apply(nominee);
        snapshot.changes().nodes().addAll(nominee.nodesIn(snapshot));
        nominations
                .victimsOf(nominee)
                .forEach(victim -> snapshot.changes().nodes().add(victim.node()));
    }

    /** The nodes on which the outcome for a workload may differ from that of the last cycle. */
    private Collection<NodeInfo> changedFor(PendingWorkload workload, boolean local) {
        SnapshotChanges changes = snapshot.changes();
        boolean everywhere = (!local && changes.affectsTopology())
                || changes.namespaces().contains(workload.pod().namespace());
        return everywhere ? snapshot.nodes() : changes.nodes();
    }

    private static int priority(Nominee nominee) {
        return nominee.workload().order().priority();
    }
}
