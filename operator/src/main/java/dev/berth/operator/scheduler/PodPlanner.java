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
        return new Preemptor(assigner, assigner.snapshot()::mayEvict).cheapest(nodes).map(Plan::of);
    }

    @Override
    public List<Reservation> reserve(Collection<NodeInfo> nodes, Predicate<Allocation> awaited) {
        Optional<Reservation> reservation = Reservation.choose(assigner, nodes, awaited);
        reservation.ifPresent(each -> each.node().reservations().add(each));
        return reservation.stream().toList();
    }
}
