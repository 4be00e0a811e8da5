package dev.berth.operator.placement;

import dev.berth.api.GpuShare;
import dev.berth.api.PodRef;
import dev.berth.operator.placement.filter.PodInfo;
import dev.berth.operator.placement.share.Charge;
import dev.berth.operator.placement.share.MicroGpus;
import java.time.Instant;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import java.util.stream.Collectors;

/**
 * GPU memory that a grant takes up, or that is kept for a nominated workload.
 *
 * @param id the grant's ID, or the key of the nominated workload
 * @param booked MiB by GPU UUID: the grant, or the measured use where that is more
 * @param grantedMiB the sum that counts against the Namespace's quota
 * @param budgets the PodDisruptionBudgets that an eviction would draw on
 * @param since when this operator first knew of it. It is the earliest instant for a pod that never ends by itself, so
 *     that a lapsed reservation does not return to wait for that pod
 * @param occupant the pod's other demands on the node; empty once the pod has ended
 */
public record Allocation(
        String id,
        PodRef pod,
        QueueOrder order,
        PreemptionRank rank,
        Map<String, Long> booked,
        long grantedMiB,
        boolean exclusive,
        State state,
        List<String> budgets,
        Instant since,
        Optional<Occupant> occupant) {
    /**
     * The pod behind an allocation.
     *
     * @param gang the key of its gang
     * @param idle it is past its idle time-out, so any waiter may preempt it
     * @param freezes as a victim it would be frozen, and would lose no work
     * @param runsSince its start or its last thaw; empty while it waits for either
     */
    public record Occupant(
            GpuRequirement requirement,
            PodInfo info,
            boolean terminating,
            Optional<String> gang,
            boolean idle,
            boolean freezes,
            Optional<Instant> runsSince) {
        public Occupant(GpuRequirement requirement, PodInfo info, boolean terminating, Optional<String> gang) {
            this(
                    requirement,
                    info,
                    terminating,
                    gang,
                    false,
                    false,
                    info.importance().startedAt());
        }
    }

    public enum State {
        /** It is not preemptible, or it should have left long ago and is still there. */
        FIXED,
        /** It is preemptible, but the API server has just refused its eviction. */
        PROTECTED,
        PREEMPTIBLE,
        /** It is being preempted, which can still be cancelled. */
        CHECKPOINTING,
        /** It will be gone soon, whatever the scheduler decides. */
        LEAVING,
        /** It is not there yet. */
        NOMINATED;

        public boolean preemptible() {
            return this == PROTECTED || this == PREEMPTIBLE || this == CHECKPOINTING;
        }
    }

    public static Allocation of(String id, PendingWorkload workload, List<GpuShare> gpus, State state, Instant now) {
        return new Allocation(
                id,
                workload.pod(),
                workload.order(),
                workload.rank(),
                gpus.stream().collect(Collectors.toMap(GpuShare::uuid, GpuShare::vramMiB)),
                gpus.stream().mapToLong(GpuShare::vramMiB).sum(),
                workload.requirement().exclusive(),
                state,
                List.of(),
                now,
                Optional.of(
                        new Occupant(workload.requirement(), workload.needs().info(), false, Optional.empty())));
    }

    public Allocation inGang(String key) {
        return new Allocation(
                id,
                pod,
                order,
                rank,
                booked,
                grantedMiB,
                exclusive,
                state,
                budgets,
                since,
                occupant.map(each -> new Occupant(each.requirement, each.info, each.terminating, Optional.of(key))));
    }

    /** What is left of it while its pod is frozen. The pod keeps everything on its node but GPU memory. */
    public Allocation frozen() {
        return new Allocation(id, pod, order, rank, Map.of(), 0, false, state, budgets, since, occupant);
    }

    /** Whether its pod never ends by itself. */
    boolean isService() {
        return since.equals(Instant.MIN);
    }

    public boolean isFrozen() {
        return booked.isEmpty() && freezes();
    }

    public boolean isIdle() {
        return occupant.isPresent() && occupant.get().idle;
    }

    public boolean freezes() {
        return occupant.isPresent() && occupant.get().freezes;
    }

    public Optional<String> gang() {
        return occupant.flatMap(Occupant::gang);
    }

    /** The gang that cannot go on without this pod. */
    public Optional<String> essentialTo() {
        return order.extra() ? Optional.empty() : gang();
    }

    /** What it counts for in its queue. */
    Charge charge(Map<String, Gpu> gpusByUuid) {
        Map<String, Long> byProduct = new HashMap<>(2);
        for (String uuid : booked.keySet()) {
            Gpu gpu = gpusByUuid.get(uuid);
            if (gpu != null) {
                byProduct.merge(
                        gpu.model(),
                        MicroGpus.ofGrant(grantedMiB / booked.size(), gpu.usableMiB(), exclusive),
                        Long::sum);
            }
        }
        return new Charge(
                rank.queue(),
                byProduct,
                switch (state) {
                    case NOMINATED -> Charge.State.NOMINATED;
                    case LEAVING -> Charge.State.LEAVING;
                    default -> Charge.State.HELD;
                },
                rank.reclaimable(),
                occupant.flatMap(Occupant::runsSince));
    }

    public long on(Gpu gpu) {
        return booked.getOrDefault(gpu.uuid(), 0L);
    }
}
