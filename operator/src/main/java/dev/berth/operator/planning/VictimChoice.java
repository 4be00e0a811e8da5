package dev.berth.operator.planning;

import java.util.Comparator;
import java.util.List;
import java.util.Optional;
import java.util.function.Predicate;
import java.util.stream.Stream;

/** Finds the victims that cost least, of which none could be spared. */
final class VictimChoice {
    /** Who is spared first: higher priority, then those not yet disturbed, then the older. */
    private static final Comparator<Holder> MOST_VALUED = Comparator.comparingInt(
                    (Holder holder) -> holder.rank().priority())
            .reversed()
            .thenComparing(holder -> holder.standing() == Holder.Standing.CHECKPOINTING)
            .thenComparing(Holder::rank);

    /** The same, but sparing small pods first, which can end with one victim in place of several. */
    private static final Comparator<Holder> SMALLEST = Comparator.comparingInt(
                    (Holder holder) -> holder.rank().priority())
            .reversed()
            .thenComparingLong(Holder::grantedMiB)
            .thenComparing(MOST_VALUED);

    /** Lowest top priority, then fewest pods newly disturbed, then fewest pods, lowest priorities and least memory. */
    private static final Comparator<List<Holder>> CHEAPEST = Comparator.<List<Holder>>comparingLong(
                    victims -> victims.stream()
                            .mapToLong(victim -> victim.rank().priority())
                            .max()
                            .orElse(Long.MIN_VALUE))
            .thenComparingLong(victims -> victims.stream()
                    .filter(victim -> victim.standing() != Holder.Standing.CHECKPOINTING)
                    .count())
            .thenComparingInt(List::size)
            .thenComparingLong(victims -> victims.stream()
                    .mapToLong(victim -> victim.rank().priority())
                    .sum())
            .thenComparingLong(
                    victims -> victims.stream().mapToLong(Holder::grantedMiB).sum());

    private final Search search;
    private final Predicate<List<Holder>> mayEvict;

    /** {@code mayEvict} says whether disruption budgets allow a set of victims. */
    VictimChoice(Search search, Predicate<List<Holder>> mayEvict) {
        this.search = search;
        this.mayEvict = mayEvict;
    }

    Optional<Spot> cheapest() {
        if (search.waiter().rank().priority() <= search.board().lowestPriority()) {
            return Optional.empty();
        }
        return search.hosts().stream()
                .flatMap(host -> on(host).stream())
                .min(Comparator.comparing(Spot::victims, CHEAPEST));
    }

    private Optional<Spot> on(HostState host) {
        List<Holder> candidates = host.holders().stream()
                .filter(holder ->
                        search.waiter().mayDisplace(holder) && !search.board().absentLater(holder.id()))
                .filter(holder ->
                        mayEvict.test(List.of(holder)) && !search.filter().isAttractedTo(holder.id(), host.node()))
                .toList();
        Predicate<List<Holder>> enough =
                victims -> search.without(host, victims).isPresent();
        if (candidates.isEmpty() || !enough.test(candidates)) {
            return Optional.empty();
        }
        // Clearing the cheapest cards is usually enough. Pods on other cards matter when CPU, a port or
        // anti-affinity is in the way too.
        return Stream.of(clearingCards(host, candidates), candidates)
                .flatMap(pool -> fewest(pool, enough).stream())
                .min(CHEAPEST)
                .flatMap(victims -> search.without(host, victims));
    }

    private List<Holder> clearingCards(HostState host, List<Holder> candidates) {
        Demand demand = search.waiter().demand();
        return search.open(host).stream()
                .flatMap(card -> fewest(
                        candidates.stream()
                                .filter(holder -> holder.on(card.card()) > 0)
                                .toList(),
                        victims -> card.fits(demand, search.absentWith(victims)))
                        .stream())
                .sorted(CHEAPEST)
                .limit(demand.gpus())
                .flatMap(List::stream)
                .distinct()
                .toList();
    }

    private Optional<List<Holder>> fewest(List<Holder> pool, Predicate<List<Holder>> enough) {
        if (!enough.test(pool)) {
            return Optional.empty();
        }
        // The last order spares budgeted pods first, for when the others overdraw a budget.
        Comparator<Holder> budgetedFirst = Comparator.comparing(
                        (Holder holder) -> holder.budgets().isEmpty())
                .thenComparing(SMALLEST);
        return Stream.of(MOST_VALUED, SMALLEST, budgetedFirst)
                .map(order -> spare(pool, order, enough))
                .filter(mayEvict)
                .min(CHEAPEST);
    }

    private static List<Holder> spare(List<Holder> pool, Comparator<Holder> order, Predicate<List<Holder>> enough) {
        List<Holder> victims = pool.stream().sorted(order).toList();
        for (Holder holder : List.copyOf(victims)) {
            List<Holder> others = victims.stream()
                    .filter(victim -> !victim.id().equals(holder.id()))
                    .toList();
            if (enough.test(others)) {
                victims = others;
            }
        }
        return victims;
    }
}
