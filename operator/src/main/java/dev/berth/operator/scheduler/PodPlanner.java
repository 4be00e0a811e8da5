package dev.berth.operator.scheduler;

import dev.berth.operator.placement.Allocation;
import dev.berth.operator.placement.NodeAssigner;
import dev.berth.operator.placement.NodeInfo;
import dev.berth.operator.placement.Reservation;
import java.util.Collection;
import java.util.List;
import java.util.Optional;
import java.util.function.Predicate;

/** Plans for a workload of one pod. */
record PodPlanner(NodeAssigner assigner) implements Planner {
    @Override
    public Optional<Plan> now(Collection<NodeInfo> nodes) {
        return assigner.now(nodes).map(Plan::of);
    }

    @Override
    public Optional<Plan> later(Collection<NodeInfo> nodes) {
        return assigner.later(nodes).map(Plan::of);
    }

    @Override
    public Optional<Plan> preempting(Collection<NodeInfo> nodes) {
        return new Preemptor(assigner, assigner.snapshot()::mayEvict)
                .cheapest(nodes)
                .map(Plan::of);
    }

    @Override
    public List<Reservation> reserve(Collection<NodeInfo> nodes, Predicate<Allocation> awaited) {
        Optional<Reservation> reservation = Reservation.choose(assigner, nodes, awaited);
        reservation.ifPresent(each -> each.node().reservations().add(each));
        return reservation.stream().toList();
    }
}
