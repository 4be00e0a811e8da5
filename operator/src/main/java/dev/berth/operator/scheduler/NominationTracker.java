package dev.berth.operator.scheduler;

import dev.berth.operator.placement.Allocation;
import dev.berth.operator.placement.AllocationIndex;
import dev.berth.operator.placement.ClusterSnapshot;
import dev.berth.operator.placement.PendingWorkload;
import dev.berth.operator.placement.Transaction;
import java.time.Instant;
import java.util.ArrayDeque;
import java.util.Collection;
import java.util.Collections;
import java.util.Comparator;
import java.util.Deque;
import java.util.HashMap;
import java.util.HashSet;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import java.util.Set;
import java.util.function.Supplier;
import java.util.stream.Collectors;

/**
 * The nominees, and their transactions on the snapshot. A cycle rolls all of them back and applies them again one
 * priority at a time. A workload can take nominated memory only from a nominee that it outranks.
 */
final class NominationTracker {
    private final ClusterSnapshot snapshot;
    private final Map<String, Nominee> byKey = new HashMap<>();
    private final Map<String, Transaction> applied = new HashMap<>();
    /** The nominees that this cycle has applied before their turn. */
    private final Set<String> appliedEarly = new HashSet<>();

    NominationTracker(ClusterSnapshot snapshot) {
        this.snapshot = snapshot;
    }

    Map<String, Nominee> all() {
        return Collections.unmodifiableMap(byKey);
    }

    /** Rolls every nomination back, and returns the nominees in the queue's order. */
    Deque<Nominee> rollBackAll() {
        applied.values().forEach(Transaction::rollback);
        applied.clear();
        appliedEarly.clear();
        return byKey.values().stream()
                .sorted(Comparator.comparing(nominee -> nominee.workload().order()))
                .collect(Collectors.toCollection(ArrayDeque::new));
    }

    /** Applies all of these before their turn, so that the order of the queues counts their memory. */
    void applyEarly(Collection<Nominee> nominees) {
        for (Nominee nominee : nominees) {
            apply(nominee);
            appliedEarly.add(nominee.workload().key());
        }
    }

    void rollBack(String key) {
        Optional.ofNullable(applied.remove(key)).ifPresent(Transaction::rollback);
    }

    /** Of these nominees, rolls back the ones that the workload outranks, and applies the others. */
    void arrangeFor(PendingWorkload workload, Collection<Nominee> nominees) {
        for (Nominee nominee : nominees) {
            String key = nominee.workload().key();
            if (workload.rank().outranks(nominee.workload().rank())) {
                rollBack(key);
            } else if (!applied.containsKey(key)) {
                apply(nominee);
                appliedEarly.add(key);
            }
        }
    }

    /** Whether this nomination has changed since a workload ahead of it in this cycle had to respect it. */
    boolean changedSinceRespected(Nominee nominee) {
        String key = nominee.workload().key();
        return appliedEarly.contains(key) && !nominee.equals(byKey.get(key));
    }

    /** Answers a question as the workload sees the cluster, which is without the nominees that it outranks. */
    <T> T asSeenBy(PendingWorkload workload, Supplier<T> question) {
        List<Nominee> outranked = byKey.values().stream()
                .filter(nominee -> workload.rank().outranks(nominee.workload().rank()))
                .sorted(Comparator.comparing(nominee -> nominee.workload().order()))
                .toList();
        outranked.forEach(nominee -> rollBack(nominee.workload().key()));
        T answer = question.get();
        outranked.forEach(this::apply);
        return answer;
    }

    /** Stores a nominee that the next cycle is to check. */
    void putUnchecked(Nominee nominee) {
        byKey.put(nominee.workload().key(), nominee);
        snapshot.changes().nodes().addAll(nominee.nodesIn(snapshot));
    }

    /** Stores the nominee, keeps its memory, and counts its victims as leaving. */
    void apply(Nominee nominee) {
        PendingWorkload workload = nominee.workload();
        rollBack(workload.key());
        byKey.put(workload.key(), nominee);
        Transaction transaction = snapshot.begin();
        for (AllocationIndex.Entry entry : victimsOf(nominee)) {
            Allocation victim = entry.allocation();
            boolean reclaimed = workload.mayPreempt()
                    && victim.state().preemptible()
                    && !victim.rank().queue().equals(workload.rank().queue());
            if ((reclaimed || workload.mayPreempt(victim)) && !snapshot.absentLater(victim.id())) {
                transaction.evict(victim);
            }
        }
        List<PendingWorkload> members = workload.members();
        for (int i = 0; i < Math.min(members.size(), nominee.places().size()); i++) {
            PendingWorkload member = members.get(i);
            Nominee.Place place = nominee.places().get(i);
            snapshot.node(place.node())
                    .ifPresent(node -> transaction.allocate(
                            node,
                            Allocation.of(
                                    member.key(), member, place.gpus(), Allocation.State.NOMINATED, Instant.MAX)));
        }
        applied.put(workload.key(), transaction);
    }

    /** Drops the nomination. Other workloads are then tried on the memory, the quota and the budgets that it held. */
    void remove(String key) {
        rollBack(key);
        Nominee nominee = byKey.remove(key);
        if (nominee != null) {
            snapshot.markQuotaFreed(nominee.workload().pod().namespace());
            snapshot.changes().nodes().addAll(nominee.nodesIn(snapshot));
            for (AllocationIndex.Entry victim : victimsOf(nominee)) {
                snapshot.changes().nodes().add(victim.node());
                victim.allocation().budgets().forEach(snapshot::markBudgetChanged);
            }
        }
    }

    /** The nominee's victims that have not gone yet. */
    List<AllocationIndex.Entry> victimsOf(Nominee nominee) {
        return nominee.victims().stream()
                .flatMap(victim -> snapshot.allocations().get(victim.grantId()).stream())
                .toList();
    }
}
