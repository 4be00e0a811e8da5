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
import java.util.HashSet;
import java.util.List;
import java.util.Optional;
import java.util.Set;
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

    private record Candidates(NodeInfo node, List<Allocation> pods, int position) {}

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

    /** A set of victims costs at least as much as any one of them, so most nodes need no search. The earlier node wins a tie. */
    Optional<Assignment> cheapest(Collection<NodeInfo> nodes) {
        List<Option<Candidates>> bounds = new ArrayList<>();
        for (NodeInfo node : nodes) {
            List<Allocation> candidates = candidatesOn(node);
            candidates.stream()
                    .map(each -> VictimCost.of(withGangs(List.of(each)), rules))
                    .min(Comparator.naturalOrder())
                    .ifPresent(cost -> bounds.add(new Option<>(new Candidates(node, candidates, bounds.size()), cost)));
        }
        Comparator<Option<Candidates>> order = Comparator.<Option<Candidates>, VictimCost>comparing(Option::cost)
                .thenComparingInt(option -> option.value.position);
        bounds.sort(order);
        Optional<Assignment> best = Optional.empty();
        Option<Candidates> bestCost = null;
        for (Option<Candidates> bound : bounds) {
            if (bestCost != null && order.compare(bound, bestCost) > 0) {
                break;
            }
            Optional<Assignment> found = on(bound.value.node, bound.value.pods);
            if (found.isPresent()) {
                Option<Candidates> cost =
                        new Option<>(bound.value, VictimCost.of(found.get().victims(), rules));
                if (bestCost == null || order.compare(cost, bestCost) < 0) {
                    best = found;
                    bestCost = cost;
                }
            }
        }
        return best;
    }

    /** The pods that could be victims. It is empty if their GPU memory together would not be enough. */
    private List<Allocation> candidatesOn(NodeInfo node) {
        List<Allocation> candidates = new ArrayList<>();
        if (rules.hasVictimsOn(node)) {
            for (Allocation allocation : node.allocations()) {
                if (rules.mayTake(allocation) && !snapshot.absentLater(allocation.id())) {
                    candidates.add(allocation);
                }
            }
        }
        GpuRequirement requirement = assigner.workload().requirement();
        Predicate<String> absent = assigner.absentWith(withGangs(candidates));
        return !candidates.isEmpty()
                        && node.gpus().stream()
                                        .filter(gpu -> gpu.fits(requirement, absent))
                                        .count()
                                >= requirement.gpus()
                        && assigner.mismatch(node).isEmpty()
                ? candidates
                : List.of();
    }

    private Optional<Assignment> on(NodeInfo node, List<Allocation> pods) {
        List<Allocation> candidates = pods.stream()
                .filter(allocation -> mayEvict(List.of(allocation))
                        && !assigner.filter().isAttractedTo(allocation.id(), node.facts()))
                .toList();
        Predicate<List<Allocation>> enough = victims -> assigner.fitsWithout(node, withGangs(victims));
        if (candidates.isEmpty() || !enough.test(candidates)) {
            return Optional.empty();
        }
        Set<Integer> sizesTried = new HashSet<>();
        // Clearing the cheapest GPUs is usually enough. Pods on other GPUs matter when CPU, a port or
        // anti-affinity is in the way too. The first pool is a part of the second, so the same size means the same
        // pods.
        return cheapestFirst(
                        Stream.of(clearingGpus(node, candidates), candidates)
                                .filter(pool -> sizesTried.add(pool.size()))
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
        List<List<Allocation>> orders = Stream.of(MOST_VALUED, SMALLEST, BUDGETED)
                .limit(pool.size() == 1 ? 1 : 3)
                .map(order -> pool.stream()
                        .sorted(Comparator.comparingDouble(rules::excessOf).thenComparing(order))
                        .toList())
                .distinct()
                .toList();
        return cheapestFirst(orders.stream().map(order -> spare(order, enough)).filter(this::mayEvict), this::withGangs)
                .findFirst()
                .or(() -> Optional.of(affordable(orders.getFirst()))
                        .filter(enough)
                        .map(victims -> spare(victims, enough))
                        .filter(this::mayEvict));
    }

    /** As many of the pool as budgets and shares allow together, the least valued first. */
    private List<Allocation> affordable(List<Allocation> mostValuedFirst) {
        List<Allocation> victims = new ArrayList<>();
        for (Allocation allocation : mostValuedFirst.reversed()) {
            victims.add(allocation);
            if (!mayEvict(victims)) {
                victims.removeLast();
            }
        }
        return victims.reversed();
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

    private static List<Allocation> spare(List<Allocation> mostValuedFirst, Predicate<List<Allocation>> enough) {
        List<Allocation> victims = mostValuedFirst;
        for (Allocation allocation : mostValuedFirst) {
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
