package dev.berth.operator.scheduler;

import dev.berth.api.GpuShare;
import dev.berth.api.Nomination;
import dev.berth.operator.placement.Allocation;
import dev.berth.operator.placement.Assignment;
import dev.berth.operator.placement.ClusterSnapshot;
import dev.berth.operator.placement.NodeAssigner;
import dev.berth.operator.placement.NodeInfo;
import dev.berth.operator.placement.PendingWorkload;
import dev.berth.operator.placement.QueueOrder;
import dev.berth.operator.placement.SnapshotChanges;
import dev.berth.operator.placement.Transaction;
import dev.berth.operator.placement.filter.NodeFilter;
import dev.berth.operator.queue.SchedulingQueue;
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
import java.util.function.Supplier;

/**
 * Serves the waiting workloads in order. Each one starts, is nominated for memory that is being cleared, or is parked
 * until something changes that could help it. The scheduler does no I/O and reads no clock.
 */
public final class Scheduler {
    /** A new grant. The snapshot already counts it. */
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
    /** A nomination has changed after the turn of a workload that respected it, so the changes need a second cycle. */
    private boolean nominationFreed;

    /** {@code ids} supplies grant IDs that were never used before. */
    public Scheduler(SchedulingStrategy strategy, Supplier<String> ids) {
        this.strategy = strategy;
        this.ids = ids;
        this.reservations = new ReservationTracker(snapshot, strategy);
        this.reasons = new WaitExplainer(snapshot, queue, nominations, reservations, strategy.placement());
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
            nominations.putUnchecked(new Nominee(workload, nominee.node(), nominee.gpus(), nominee.victims()));
        }
        queueChanged = true;
    }

    public void remove(String key) {
        queueChanged |= waiting(key).isPresent();
        queue.remove(key);
        nominations.remove(key);
        reservations.remove(key);
    }

    /** Takes over a nomination that an earlier operator stored, if its workload still waits. */
    public void restore(String node, Nomination stored) {
        Optional<NodeInfo> info = snapshot.node(node);
        queue.get(stored.workload()).filter(_ -> info.isPresent()).ifPresent(workload -> {
            queue.remove(workload.key());
            nominations.putUnchecked(new Nominee(
                    workload,
                    node,
                    stored.gpus(),
                    victims(info.orElseThrow().allocations().stream()
                            .filter(allocation -> stored.victims().contains(allocation.id()))
                            .toList())));
        });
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
        return reservations.nextDue();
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
        reservations.advance(now).forEach(key -> queue.groupOf(key).ifPresent(group -> group.setParked(false)));
        queue.regroup();
        Deque<Nominee> unchecked = nominations.rollBackAll();
        QueueOrder place = null;
        WorkloadGroup group = queue.after(null);
        while (group != null || !unchecked.isEmpty()) {
            if (group == null
                    || (!unchecked.isEmpty()
                            && priority(unchecked.getFirst())
                                    >= group.head().order().priority())) {
                checkNominees(unchecked, now);
            } else {
                place = group.head().order();
                nominations.arrangeFor(group.head(), unchecked);
                serve(group, now);
            }
            group = queue.after(place);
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
            Optional<NodeInfo> own = snapshot.node(nominee.node());
            List<NodeInfo> candidates = snapshot.promising(
                    workload,
                    workload.shape(),
                    changedFor(workload, NodeFilter.isLocal(workload.needs(), snapshot.occupancy())));
            if (own.isEmpty() || snapshot.changes().nodes().contains(own.get()) || !candidates.isEmpty()) {
                planAgain(nominee, own.stream().toList(), now);
                nominationFreed |= nominations.changedSinceRespected(nominee);
            }
        }
    }

    /** A nominee stays on its node for as long as it can, unless it needs fewer victims or less time elsewhere. */
    private void planAgain(Nominee nominee, List<NodeInfo> own, Instant now) {
        PendingWorkload workload = nominee.workload();
        nominations.rollBack(workload.key());
        NodeAssigner assigner = new NodeAssigner(workload, snapshot, strategy.placement());
        Optional<Assignment> start =
                workload.mayStart() ? assigner.now(own).or(() -> assigner.now(snapshot.nodes())) : Optional.empty();
        if (start.isPresent()) {
            place(workload, start.get(), now);
            return;
        }
        Optional<Nominee> next = assigner.later(own)
                .or(() -> assigner.later(snapshot.nodes()))
                .or(() -> new Preemptor(assigner, snapshot::mayEvict)
                        .cheapest(nominee.victims().isEmpty() ? snapshot.nodes() : own))
                .map(assignment -> nomineeOf(workload, assignment));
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
        Collection<NodeInfo> nodes = group.isParked() ? changedFor(workload, group.isLocal()) : snapshot.nodes();
        String namespace = workload.pod().namespace();
        if (snapshot.namespace(namespace).quotaMiB().isPresent()) {
            long neededMiB = snapshot.inventory()
                    .smallestGrantMiB(workload.requirement())
                    .orElse(0);
            if (neededMiB > snapshot.quotaLeftMiB(namespace)
                    || reservations.quotaOwnerAheadOf(workload).isPresent()) {
                if (!group.isParked() || snapshot.changes().namespaces().contains(namespace)) {
                    reservations.reserveQuota(workload, neededMiB, now);
                }
                group.setParked(true);
                return;
            }
        }
        if (!startOrNominate(workload, snapshot.promising(workload, group.shape(), nodes), now)) {
            reservations.reserveGpus(workload, nodes, now);
            group.setParked(true);
        }
    }

    private boolean startOrNominate(PendingWorkload workload, List<NodeInfo> nodes, Instant now) {
        if (nodes.isEmpty()) {
            return false;
        }
        NodeAssigner assigner = new NodeAssigner(workload, snapshot, strategy.placement());
        Optional<Assignment> start = workload.mayStart() ? assigner.now(nodes) : Optional.empty();
        if (start.isPresent()) {
            place(workload, start.get(), now);
            return true;
        }
        Optional<Assignment> later =
                assigner.later(nodes).or(() -> new Preemptor(assigner, snapshot::mayEvict).cheapest(nodes));
        later.ifPresent(assignment -> nominate(nomineeOf(workload, assignment)));
        return later.isPresent();
    }

    private void place(PendingWorkload workload, Assignment assignment, Instant now) {
        remove(workload.key());
        String id = ids.get();
        Transaction transaction = snapshot.begin();
        transaction.allocate(
                assignment.node(), Allocation.of(id, workload, assignment.gpus(), Allocation.State.FIXED, now));
        transaction.commit();
        snapshot.changes().nodes().add(assignment.node());
        placed.add(new Placed(id, workload, assignment.node().name(), assignment.gpus()));
    }

    private void nominate(Nominee nominee) {
        remove(nominee.workload().key());
        nominations.apply(nominee);
        snapshot.node(nominee.node()).ifPresent(snapshot.changes().nodes()::add);
    }

    /** The nodes on which the outcome for a workload may differ from that of the last cycle. */
    private Collection<NodeInfo> changedFor(PendingWorkload workload, boolean local) {
        SnapshotChanges changes = snapshot.changes();
        boolean everywhere = (!local && changes.affectsTopology())
                || changes.namespaces().contains(workload.pod().namespace());
        return everywhere ? snapshot.nodes() : changes.nodes();
    }

    private static Nominee nomineeOf(PendingWorkload workload, Assignment assignment) {
        return new Nominee(workload, assignment.node().name(), assignment.gpus(), victims(assignment.victims()));
    }

    private static List<Nominee.Victim> victims(List<Allocation> allocations) {
        return allocations.stream()
                .sorted(Comparator.comparing(Allocation::id))
                .map(victim -> new Nominee.Victim(victim.id(), victim.pod()))
                .toList();
    }

    private static int priority(Nominee nominee) {
        return nominee.workload().order().priority();
    }
}
