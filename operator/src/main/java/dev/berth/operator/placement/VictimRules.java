package dev.berth.operator.placement;

import dev.berth.operator.placement.share.Charge;
import dev.berth.operator.placement.share.ShareClaim;
import java.util.ArrayList;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Map;

/** Says whom one workload may evict: by its priority inside its queue, and by its queue's share in other queues. */
public record VictimRules(PendingWorkload workload, ShareClaim claim, ClusterSnapshot snapshot) {
    public static VictimRules of(PendingWorkload workload, ClusterSnapshot snapshot) {
        return new VictimRules(workload, snapshot.claimFor(workload), snapshot);
    }

    /** Whether this pod could be among the victims. {@link #allow} judges them together. */
    public boolean mayTake(Allocation allocation) {
        return workload.mayPreempt(allocation) || mayReclaim(allocation);
    }

    public boolean hasVictimsOn(NodeInfo node) {
        return node.hasVictimsFor(workload)
                || (workload.mayPreempt()
                        && claim.mayReclaim()
                        && node.allocations().stream().anyMatch(this::mayReclaim));
    }

    /** Judges a whole set of victims, which includes all the members of their gangs. */
    public boolean allow(List<Allocation> victims) {
        Map<String, List<Charge>> reclaimed = new LinkedHashMap<>();
        for (Allocation victim : victims) {
            if (!mayTake(victim)) {
                return false;
            }
            if (isOfAnotherQueue(victim) && !victim.isIdle()) {
                reclaimed
                        .computeIfAbsent(victim.essentialTo().orElse(victim.id()), _ -> new ArrayList<>())
                        .add(chargeOf(victim));
            }
        }
        return reclaimed.isEmpty() || claim.allows(List.copyOf(reclaimed.values()));
    }

    /**
     * Victims are taken first where this is highest: idle pods, then from the queue that is furthest over its share, and last from the
     * workload's own. A victim that is checkpointing already stays the first choice while the shares move.
     */
    public double excessOf(Allocation victim) {
        if (victim.isIdle()) {
            return Double.POSITIVE_INFINITY;
        }
        if (!isOfAnotherQueue(victim)) {
            return -1;
        }
        return victim.state() == Allocation.State.CHECKPOINTING
                ? Double.POSITIVE_INFINITY
                : claim.excessOf(chargeOf(victim));
    }

    public boolean isOfAnotherQueue(Allocation allocation) {
        return !allocation.rank().queue().equals(workload.rank().queue());
    }

    private boolean mayReclaim(Allocation allocation) {
        return workload.mayPreempt()
                && allocation.state().preemptible()
                && isOfAnotherQueue(allocation)
                && snapshot.shares()
                        .chargeOf(allocation.id())
                        .filter(claim::mayReclaim)
                        .isPresent();
    }

    private Charge chargeOf(Allocation allocation) {
        return snapshot.shares().chargeOf(allocation.id()).orElseThrow();
    }
}
