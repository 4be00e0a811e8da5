package dev.berth.operator.scheduler;

import dev.berth.operator.placement.Allocation;
import dev.berth.operator.placement.Assignment;
import dev.berth.operator.placement.GpuRequirement;
import dev.berth.operator.placement.NodeAssigner;
import dev.berth.operator.placement.NodeInfo;
import java.util.Collection;
import java.util.Comparator;
import java.util.List;
import java.util.Optional;
import java.util.function.Predicate;
import java.util.stream.Stream;

/** Finds the victims that cost least, of which none could be spared. */
final class Preemptor {
    /** Who is spared first: higher priority, then those not yet disturbed, then the older. */
    private static final Comparator<Allocation> MOST_VALUED = Comparator.comparingInt(
                    (Allocation allocation) -> allocation.order().priority())
            .reversed()
            .thenComparing(allocation -> allocation.state() == Allocation.State.CHECKPOINTING)
            .thenComparing(Allocation::order);

    /** The same, but sparing small pods first, which can end with one victim in place of several. */
    private static final Comparator<Allocation> SMALLEST = Comparator.comparingInt(
                    (Allocation allocation) -> allocation.order().priority())
            .reversed()
            .thenComparingLong(Allocation::grantedMiB)
            .thenComparing(MOST_VALUED);

    /** Lowest top priority, then fewest pods newly disturbed, then fewest pods, lowest priorities and least memory. */
    private static final Comparator<List<Allocation>> CHEAPEST = Comparator.<List<Allocation>>comparingLong(
                    victims -> victims.stream()
                            .mapToLong(victim -> victim.order().priority())
                            .max()
                            .orElse(Long.MIN_VALUE))
            .thenComparingLong(victims -> victims.stream()
                    .filter(victim -> victim.state() != Allocation.State.CHECKPOINTING)
                    .count())
            .thenComparingInt(List::size)
            .thenComparingLong(victims -> victims.stream()
                    .mapToLong(victim -> victim.order().priority())
                    .sum())
            .thenComparingLong(victims ->
                    victims.stream().mapToLong(Allocation::grantedMiB).sum());

    private final NodeAssigner assigner;
    private final Predicate<List<Allocation>> mayEvict;

    /** {@code mayEvict} says whether disruption budgets allow a set of victims. */
    Preemptor(NodeAssigner assigner, Predicate<List<Allocation>> mayEvict) {
        this.assigner = assigner;
        this.mayEvict = mayEvict;
    }

    Optional<Assignment> cheapest(Collection<NodeInfo> nodes) {
        return nodes.stream()
                .filter(node -> node.hasVictimsFor(assigner.workload())
                        && assigner.mismatch(node).isEmpty())
                .flatMap(node -> on(node).stream())
                .min(Comparator.comparing(Assignment::victims, CHEAPEST));
    }

    private Optional<Assignment> on(NodeInfo node) {
        List<Allocation> candidates = node.allocations().stream()
                .filter(allocation -> assigner.workload().mayPreempt(allocation)
                        && !assigner.snapshot().absentLater(allocation.id()))
                .filter(allocation -> mayEvict.test(List.of(allocation))
                        && !assigner.filter().isAttractedTo(allocation.id(), node.facts()))
                .toList();
        Predicate<List<Allocation>> enough =
                victims -> assigner.without(node, victims).isPresent();
        if (candidates.isEmpty() || !enough.test(candidates)) {
            return Optional.empty();
        }
        // Clearing the cheapest GPUs is usually enough. Pods on other GPUs matter when CPU, a port or
        // anti-affinity is in the way too.
        return Stream.of(clearingGpus(node, candidates), candidates)
                .flatMap(pool -> fewest(pool, enough).stream())
                .min(CHEAPEST)
                .flatMap(victims -> assigner.without(node, victims));
    }

    private List<Allocation> clearingGpus(NodeInfo node, List<Allocation> candidates) {
        GpuRequirement requirement = assigner.workload().requirement();
        return assigner.open(node).stream()
                .flatMap(gpu -> fewest(
                        candidates.stream()
                                .filter(allocation -> allocation.on(gpu.gpu()) > 0)
                                .toList(),
                        victims -> gpu.fits(requirement, assigner.absentWith(victims)))
                        .stream())
                .sorted(CHEAPEST)
                .limit(requirement.gpus())
                .flatMap(List::stream)
                .distinct()
                .toList();
    }

    private Optional<List<Allocation>> fewest(List<Allocation> pool, Predicate<List<Allocation>> enough) {
        if (!enough.test(pool)) {
            return Optional.empty();
        }
        // The last order spares budgeted pods first, for when the others overdraw a budget.
        Comparator<Allocation> budgetedFirst = Comparator.comparing(
                        (Allocation allocation) -> allocation.budgets().isEmpty())
                .thenComparing(SMALLEST);
        return Stream.of(MOST_VALUED, SMALLEST, budgetedFirst)
                .map(order -> spare(pool, order, enough))
                .filter(mayEvict)
                .min(CHEAPEST);
    }

    private static List<Allocation> spare(
            List<Allocation> pool, Comparator<Allocation> order, Predicate<List<Allocation>> enough) {
        List<Allocation> victims = pool.stream().sorted(order).toList();
        for (Allocation allocation : List.copyOf(victims)) {
            List<Allocation> others = victims.stream()
                    .filter(victim -> !victim.id().equals(allocation.id()))
                    .toList();
            if (enough.test(others)) {
                victims = others;
            }
        }
        return victims;
    }
}
