package dev.berth.operator.scheduler;

import dev.berth.operator.placement.Allocation;
import dev.berth.operator.placement.NodeAssigner;
import dev.berth.operator.placement.NodeInfo;
import dev.berth.operator.placement.Reservation;
import dev.berth.operator.placement.VictimRules;
import java.util.Collection;
import java.util.List;
import java.util.Optional;
import java.util.function.Predicate;

/** Looks for room for all of a workload's pods on the given nodes. It leaves the snapshot as it was. */
sealed interface Planner permits PodPlanner, GangPlanner {
    static Planner of(VictimRules rules, SchedulingStrategy strategy) {
        return rules.workload().gang().isPresent()
                ? new GangPlanner(rules, strategy)
                : new PodPlanner(new NodeAssigner(rules.workload(), rules, strategy.placement()));
    }

    /** A plan by which it can start at once. */
    Optional<Plan> now(Collection<NodeInfo> nodes);

    /** A plan that needs only the pods that are leaving to have gone. */
    Optional<Plan> later(Collection<NodeInfo> nodes);

    /** A plan that needs victims. */
    Optional<Plan> preempting(Collection<NodeInfo> nodes);

    /**
     * A plan with a nominee's own places and these victims, if that holds. A search may not find those places again: for a
     * gang it is greedy, and for any pod the best GPU depends on the other nominees.
     */
    Optional<Plan> unchanged(List<Nominee.Place> places, List<Allocation> victims, boolean atOnce);

    /** Reserves the GPUs that it is nearest to having, and returns the reservations. It may wait for the {@code awaited} pods. */
    List<Reservation> reserve(Collection<NodeInfo> nodes, Predicate<Allocation> awaited);
}
