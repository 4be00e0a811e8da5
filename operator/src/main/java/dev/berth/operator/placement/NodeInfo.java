package dev.berth.operator.placement;

import dev.berth.operator.placement.filter.NodeFacts;
import java.util.ArrayList;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import org.jspecify.annotations.Nullable;

/** A node in the snapshot. The object stays the same while the node's state is replaced. */
public final class NodeInfo {
    private final List<Allocation> allocations = new ArrayList<>();
    private final List<Reservation> reservations = new ArrayList<>();
    private final Map<String, Gpu> everListed = new HashMap<>();
    private NodeState state;
    private List<GpuInfo> gpus = List.of();
    private long lowestPriority = Long.MAX_VALUE;
    private long version;
    /** What will be free once the leaving pods have gone. The snapshot works it out when it is first needed. */
    ScoreCache.@Nullable Entry capacity;

    NodeInfo(NodeState state) {
        this.state = state;
    }

    public NodeFacts facts() {
        return state.facts();
    }

    public String name() {
        return state.facts().name();
    }

    public List<GpuInfo> gpus() {
        return gpus;
    }

    /** The GPUs by UUID, with those that are no longer listed. A lost GpuNode lists none, while its pods go on running. */
    Map<String, Gpu> everListed() {
        return everListed;
    }

    public List<Allocation> allocations() {
        return allocations;
    }

    public List<Reservation> reservations() {
        return reservations;
    }

    /** Whether the workload may preempt any allocation here. The lowest priority rules most nodes out at once. */
    public boolean hasVictimsFor(PendingWorkload workload) {
        return workload.mayPreempt()
                && lowestPriority < workload.order().priority()
                && allocations.stream().anyMatch(workload::mayPreempt);
    }

    /** The reservation that keeps this workload off this GPU. */
    public Optional<Reservation> barring(NodeAssigner assigner, GpuInfo gpu) {
        return reservations.stream()
                .filter(reservation -> !reservation.admits(assigner, gpu.gpu()))
                .findFirst();
    }

    public NodeState state() {
        return state;
    }

    /** Rises with every change to what is allocated here. */
    long version() {
        return version;
    }

    void replace(NodeState next) {
        state = next;
        next.gpus().forEach(gpu -> everListed.put(gpu.uuid(), gpu));
        gpus = next.gpus().stream()
                .map(gpu -> new GpuInfo(gpu, next.maxPodsPerGpu()))
                .toList();
        allocations.forEach(this::addToGpus);
        invalidate();
    }

    void add(Allocation allocation) {
        allocations.add(allocation);
        addToGpus(allocation);
        invalidate();
    }

    void remove(Allocation allocation) {
        allocations.removeIf(each -> each.id().equals(allocation.id()));
        gpus.forEach(gpu -> gpu.allocations().removeIf(each -> each.id().equals(allocation.id())));
        invalidate();
    }

    void invalidate() {
        version++;
        capacity = null;
        lowestPriority = Long.MAX_VALUE;
        for (Allocation allocation : allocations) {
            if (allocation.state().preemptible()) {
                lowestPriority = Math.min(
                        lowestPriority,
                        allocation.isIdle()
                                ? Long.MIN_VALUE
                                : allocation.order().priority());
            }
        }
    }

    private void addToGpus(Allocation allocation) {
        for (GpuInfo gpu : gpus) {
            if (allocation.booked().containsKey(gpu.gpu().uuid())) {
                gpu.allocations().add(allocation);
            }
        }
    }
}
