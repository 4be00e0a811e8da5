package dev.berth.operator.placement;

import dev.berth.operator.placement.share.Charge;
import dev.berth.operator.placement.share.ShareClaim;
import java.util.ArrayList;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Map;
import java.util.Set;
import java.util.stream.Collectors;

/**
 * Says whom one workload may evict: by its priority inside its queue, and by its queue's share in other queues.
 *
 * @param reclaimed the IDs of the victims that it has been nominated for. The shares are not asked about them again,
 *     because the nominations that came later have moved the shares, and would undo the one that they rest on
 */
public record VictimRules(PendingWorkload workload, ShareClaim claim, ClusterSnapshot snapshot, Set<String> reclaimed) {
    public static VictimRules of(PendingWorkload workload, ClusterSnapshot snapshot) {
        return new VictimRules(workload, snapshot.claimFor(workload), snapshot, Set.of());
    }

    public VictimRules keeping(List<Allocation> victims) {
        return new VictimRules(
                workload, claim, snapshot, victims.stream().map(Allocation::id).collect(Collectors.toSet()));
    }

    /** Whether this pod could be among the victims. {@link #allow} judges them together. */
    public boolean mayTake(Allocation allocation) {
        return workload.mayPreempt(allocation) || mayReclaim(allocation);
    }

    public boolean hasVictimsOn(NodeInfo node) {
        return node.hasVictimsFor(workload)
                || (workload.mayPreempt()
                        && (claim.mayReclaim() || !reclaimed.isEmpty())
                        && node.allocations().stream().anyMatch(this::mayReclaim));
    }

    /** Judges a whole set of victims, which includes all the members of their gangs. */
    public boolean allow(List<Allocation> victims) {
        Map<String, List<Charge>> units = new LinkedHashMap<>();
        boolean anyNew = false;
        for (Allocation victim : victims) {
            if (!mayTake(victim) && !followsGang(victim, victims)) {
                return false;
            }
            if (isOfAnotherQueue(victim) && !victim.isIdle()) {
                anyNew |= !reclaimed.contains(victim.id());
                units.computeIfAbsent(victim.essentialTo().orElse(victim.id()), _ -> new ArrayList<>())
                        .add(chargeOf(victim));
            }
        }
        return !anyNew
                || claim.allows(List.copyOf(units.values()), !workload.order().extra());
    }

    /**
     * Victims are taken first where this is highest: idle pods, then from the queue that is furthest over its share, and last from the
     * workload's own. A victim that is checkpointing already stays the first choice while the shares move.
     */
    public double excessOf(Allocation victim) {
        if (victim.isIdle() || (reclaimed.contains(victim.id()) && isOfAnotherQueue(victim))) {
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

    /** A pod that joined its gang late goes with it, although it has not had its own minimum runtime. */
    private boolean followsGang(Allocation victim, List<Allocation> victims) {
        return victim.order().extra()
                && victim.state().preemptible()
                && isOfAnotherQueue(victim)
                && victim.rank().reclaimable()
                && victims.stream().anyMatch(other -> other.essentialTo().equals(victim.gang()));
    }

    private boolean mayReclaim(Allocation allocation) {
        return workload.mayPreempt()
                && allocation.state().preemptible()
                && isOfAnotherQueue(allocation)
                && snapshot.shares()
                        .chargeOf(allocation.id())
                        .filter(charge -> claim.mayReclaim(charge)
                                || (charge.reclaimable() && reclaimed.contains(allocation.id())))
                        .isPresent();
    }

    private Charge chargeOf(Allocation allocation) {
        return snapshot.shares().chargeOf(allocation.id()).orElseThrow();
    }
}
