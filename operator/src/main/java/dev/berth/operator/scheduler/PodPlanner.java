package dev.berth.operator.scheduler;

import dev.berth.operator.placement.Allocation;
import dev.berth.operator.placement.Assignment;
import dev.berth.operator.placement.ClusterSnapshot;
import dev.berth.operator.placement.NodeAssigner;
import dev.berth.operator.placement.NodeInfo;
import dev.berth.operator.placement.Reservation;
import dev.berth.operator.placement.Transaction;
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
    public Optional<Plan> unchanged(List<Nominee.Place> places, List<Allocation> victims, boolean atOnce) {
        ClusterSnapshot snapshot = assigner.snapshot();
        if (!assigner.victimRules().allow(victims) || !snapshot.mayEvict(victims)) {
            return Optional.empty();
        }
        Transaction transaction = snapshot.begin();
        victims.forEach(transaction::evict);
        Optional<Assignment> assignment = snapshot.node(places.getFirst().node())
                .flatMap(node -> assigner.exactly(node, places.getFirst().gpus(), atOnce));
        transaction.rollback();
        return assignment.map(each -> new Plan(List.of(each), victims));
    }

    @Override
    public List<Reservation> reserve(Collection<NodeInfo> nodes, Predicate<Allocation> awaited) {
        Optional<Reservation> reservation = Reservation.choose(assigner, nodes, awaited);
        reservation.ifPresent(each -> each.node().reservations().add(each));
        return reservation.stream().toList();
    }
}
