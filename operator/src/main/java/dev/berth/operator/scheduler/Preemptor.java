package dev.berth.operator.scheduler;

import dev.berth.operator.placement.Allocation;
import dev.berth.operator.placement.Assignment;
import dev.berth.operator.placement.ClusterSnapshot;
import dev.berth.operator.placement.GpuRequirement;
import dev.berth.operator.placement.NodeAssigner;
import dev.berth.operator.placement.NodeInfo;
import dev.berth.operator.placement.VictimRules;
import java.util.ArrayList;
import java.util.Collection;
import java.util.Comparator;
import java.util.List;
import java.util.Optional;
import java.util.function.Function;
import java.util.function.Predicate;
import java.util.stream.Stream;

/** Finds the victims that cost least, of which none could be spared. A gang's essential pod takes its whole gang with it. */
final class Preemptor {
    /** Who is spared first: higher priority, then those not yet disturbed, then those that would lose work, then the older. */
    private static final Comparator<Allocation> MOST_VALUED = Comparator.comparingInt(
                    (Allocation allocation) -> allocation.order().priority())
            .reversed()
            .thenComparing(allocation -> allocation.state() == Allocation.State.CHECKPOINTING)
            .thenComparing(allocation -> allocation.essentialTo().isEmpty())
            .thenComparing(Allocation::freezes)
            .thenComparing(Allocation::order);

    /** The same, but sparing small pods first, which can end with one victim in place of several. */
    private static final Comparator<Allocation> SMALLEST = Comparator.comparingInt(
                    (Allocation allocation) -> allocation.order().priority())
            .reversed()
            .thenComparingLong(Allocation::grantedMiB)
            .thenComparing(MOST_VALUED);

    /** This order spares budgeted pods first, for when the others overdraw a budget. */
    private static final Comparator<Allocation> BUDGETED = Comparator.comparing(
                    (Allocation allocation) -> allocation.budgets().isEmpty())
            .thenComparing(SMALLEST);

    private record Option<T>(T value, VictimCost cost) {}

    private final NodeAssigner assigner;
    private final ClusterSnapshot snapshot;
    private final VictimRules rules;
    private final Predicate<List<Allocation>> budgetsAllow;

    Preemptor(NodeAssigner assigner, Predicate<List<Allocation>> budgetsAllow) {
        this.assigner = assigner;
        this.snapshot = assigner.snapshot();
        this.rules = assigner.victimRules();
        this.budgetsAllow = budgetsAllow;
    }

    Optional<Assignment> cheapest(Collection<NodeInfo> nodes) {
        return cheapestFirst(
                        nodes.stream()
                                .filter(node -> rules.hasVictimsOn(node)
                                        && assigner.mismatch(node).isEmpty())
                                .flatMap(node -> on(node).stream()),
                        Assignment::victims)
                .findFirst();
    }

    private Optional<Assignment> on(NodeInfo node) {
        List<Allocation> candidates = node.allocations().stream()
                .filter(allocation -> rules.mayTake(allocation) && !snapshot.absentLater(allocation.id()))
                .filter(allocation -> mayEvict(List.of(allocation))
                        && !assigner.filter().isAttractedTo(allocation.id(), node.facts()))
                .toList();
        Predicate<List<Allocation>> enough =
                victims -> assigner.without(node, withGangs(victims)).isPresent();
        if (candidates.isEmpty() || !enough.test(candidates)) {
            return Optional.empty();
        }
        // Clearing the cheapest GPUs is usually enough. Pods on other GPUs matter when CPU, a port or
        // anti-affinity is in the way too.
        return cheapestFirst(
                        Stream.of(clearingGpus(node, candidates), candidates)
                                .flatMap(pool -> fewest(pool, enough).stream()),
                        this::withGangs)
                .findFirst()
                .flatMap(victims -> assigner.without(node, withGangs(victims)));
    }

    private List<Allocation> clearingGpus(NodeInfo node, List<Allocation> candidates) {
        GpuRequirement requirement = assigner.workload().requirement();
        Stream<List<Allocation>> byGpu = assigner.open(node).stream()
                .flatMap(gpu -> fewest(
                        candidates.stream()
                                .filter(allocation -> allocation.on(gpu.gpu()) > 0)
                                .toList(),
                        victims -> gpu.fits(requirement, assigner.absentWith(victims)))
                        .stream());
        return cheapestFirst(byGpu, this::withGangs)
                .limit(requirement.gpus())
                .flatMap(List::stream)
                .distinct()
                .toList();
    }

    private Optional<List<Allocation>> fewest(List<Allocation> pool, Predicate<List<Allocation>> enough) {
        if (!enough.test(pool)) {
            return Optional.empty();
        }
        List<Comparator<Allocation>> orders = Stream.of(MOST_VALUED, SMALLEST, BUDGETED)
                .limit(pool.size() == 1 ? 1 : 3)
                .map(order -> Comparator.comparingDouble(rules::excessOf).thenComparing(order))
                .toList();
        return cheapestFirst(
                        orders.stream().map(order -> spare(pool, order, enough)).filter(this::mayEvict),
                        this::withGangs)
                .findFirst()
                .or(() -> Optional.of(affordable(pool, orders.getFirst()))
                        .filter(enough)
                        .map(victims -> spare(victims, orders.getFirst(), enough))
                        .filter(this::mayEvict));
    }

    /** As many of the pool as budgets and shares allow together, the least valued first. */
    private List<Allocation> affordable(List<Allocation> pool, Comparator<Allocation> order) {
        List<Allocation> victims = new ArrayList<>();
        for (Allocation allocation : pool.stream().sorted(order.reversed()).toList()) {
            victims.add(allocation);
            if (!mayEvict(victims)) {
                victims.removeLast();
            }
        }
        return victims;
    }

    private boolean mayEvict(List<Allocation> victims) {
        List<Allocation> all = withGangs(victims);
        return rules.allow(all) && budgetsAllow.test(all);
    }

    private List<Allocation> withGangs(List<Allocation> victims) {
        return snapshot.allocations().withGangs(victims, snapshot::absentLater);
    }

    private <T> Stream<T> cheapestFirst(Stream<T> options, Function<T, List<Allocation>> victims) {
        return options.map(option -> new Option<>(option, VictimCost.of(victims.apply(option), rules)))
                .sorted(Comparator.comparing(Option::cost))
                .map(Option::value);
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
