package dev.berth.operator.scheduler;

import dev.berth.operator.placement.Allocation;
import dev.berth.operator.placement.VictimRules;
import java.util.Comparator;
import java.util.List;

/**
 * What it costs to evict a set of pods. The fields are compared in order, and the lowest cost wins.
 *
 * @param shareRank the negative of {@link VictimRules#excessOf}, for the victim whose queue is least over its share
 * @param disturbed the pods that are not checkpointing yet
 * @param essential the pods that are not beyond their gang's minimum
 * @param losing the pods that lose work, which one that can be frozen does not
 * @param reclaimedAge the negative of when the oldest victim of another queue was queued, so that new borrowers go first
 */
record VictimCost(
        double shareRank,
        long topPriority,
        int disturbed,
        int essential,
        int pods,
        long priorities,
        int losing,
        long grantedMiB,
        long reclaimedAge)
        implements Comparable<VictimCost> {
    private static final Comparator<VictimCost> ORDER = Comparator.comparingDouble(VictimCost::shareRank)
            .thenComparingLong(VictimCost::topPriority)
            .thenComparingInt(VictimCost::disturbed)
            .thenComparingInt(VictimCost::essential)
            .thenComparingInt(VictimCost::pods)
            .thenComparingLong(VictimCost::priorities)
            .thenComparingInt(VictimCost::losing)
            .thenComparingLong(VictimCost::grantedMiB)
            .thenComparingLong(VictimCost::reclaimedAge);

    static VictimCost of(List<Allocation> victims, VictimRules rules) {
        double shareRank = Double.NEGATIVE_INFINITY;
        long topPriority = Long.MIN_VALUE;
        int disturbed = 0;
        int essential = 0;
        long priorities = 0;
        int losing = 0;
        long grantedMiB = 0;
        long reclaimedAge = Long.MIN_VALUE;
        for (Allocation victim : victims) {
            shareRank = Math.max(shareRank, -rules.excessOf(victim));
            topPriority = Math.max(
                    topPriority,
                    victim.isIdle() ? Long.MIN_VALUE : victim.order().priority());
            losing += victim.freezes() && !victim.isFrozen() ? 0 : 1;
            disturbed += victim.state() == Allocation.State.CHECKPOINTING ? 0 : 1;
            essential += victim.order().extra() ? 0 : 1;
            priorities += victim.order().priority();
            grantedMiB += victim.grantedMiB();
            if (rules.isOfAnotherQueue(victim)) {
                reclaimedAge = Math.max(reclaimedAge, -victim.order().queuedAt().toEpochMilli());
            }
        }
        return new VictimCost(
                shareRank,
                topPriority,
                disturbed,
                essential,
                victims.size(),
                priorities,
                losing,
                grantedMiB,
                reclaimedAge);
    }

    @Override
    public int compareTo(VictimCost other) {
        return ORDER.compare(this, other);
    }
}
