package dev.berth.operator.placement;

import java.util.ArrayDeque;
import java.util.Deque;

/** Allocations and evictions on the snapshot. They show at once, and stay unless they are rolled back together. */
public final class Transaction {
    private final ClusterSnapshot snapshot;
    private final Deque<Runnable> undo = new ArrayDeque<>();

    Transaction(ClusterSnapshot snapshot) {
        this.snapshot = snapshot;
    }

    public void allocate(NodeInfo node, Allocation allocation) {
        snapshot.add(node, allocation);
        undo.push(() -> snapshot.remove(node, allocation));
    }

    /** Counts the victim's memory as free later, and draws on its disruption budget. */
    public void evict(Allocation victim) {
        NodeInfo node = snapshot.allocations().get(victim.id()).orElseThrow().node();
        snapshot.setVictim(node, victim, true);
        undo.push(() -> snapshot.setVictim(node, victim, false));
    }

    public void commit() {
        undo.clear();
    }

    public void rollback() {
        while (!undo.isEmpty()) {
            undo.pop().run();
        }
    }
}
