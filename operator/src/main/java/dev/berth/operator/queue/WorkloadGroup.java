package dev.berth.operator.queue;

import dev.berth.operator.placement.GpuRequirement;
import dev.berth.operator.placement.PendingWorkload;
import dev.berth.operator.placement.PreemptionRank;
import dev.berth.operator.placement.QueueOrder;
import java.util.Collection;
import java.util.List;
import java.util.Map;
import java.util.NavigableMap;
import java.util.TreeMap;

/** Waiting workloads that are interchangeable: where the first does not fit, neither will the others. */
public final class WorkloadGroup {
    /** All that decides where a workload fits. */
    record Key(
            GpuRequirement requirement,
            PreemptionRank rank,
            boolean extra,
            boolean mayPreempt,
            boolean preemptible,
            boolean mayStart,
            Map<String, String> avoided,
            Object needs) {}

    final Key key;
    final NavigableMap<QueueOrder, PendingWorkload> members = new TreeMap<>();

    private final boolean local;
    private boolean parked;
    private Object outlook = List.of();

    WorkloadGroup(Key key, boolean local) {
        this.key = key;

        this.local = local;
    }

    public PendingWorkload head() {
        return members.firstEntry().getValue();
    }

    public Collection<PendingWorkload> members() {
        return members.values();
    }

    /** Whether their fit on a node depends on nothing but that node. */
    public boolean isLocal() {
        return local;
    }

    /** A parked group has been tried on every node, and needs trying again only on the nodes that change. */
    public boolean isParked() {
        return parked;
    }

    /** Stores what its queue allows it now, and returns whether that differs from the last time. */
    public boolean updateOutlook(Object latest) {
        boolean changed = !latest.equals(outlook);
        outlook = latest;
        return changed;
    }

    public void setParked(boolean value) {
        parked = value;
    }
}
