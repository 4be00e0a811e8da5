package dev.berth.operator.planning;

import dev.berth.api.GpuShare;
import dev.berth.operator.fit.Resources;
import java.math.BigInteger;
import java.util.Comparator;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.Set;
import java.util.function.Predicate;
import java.util.function.ToLongFunction;
import java.util.stream.Collectors;

/**
 * Keeps later arrivals from starving a waiter. On the cards that it is nearest to having, it lets in only what cannot
 * delay it: pods that it could preempt, and pods that fit in what it would leave over whichever of the earlier
 * holders end first.
 */
final class Reservation {
    private final Waiter owner;
    private final Map<String, Long> spareMiB = new HashMap<>();
    private final Map<String, Long> sparePods = new HashMap<>();
    private Resources spareResources;

    private Reservation(Search search, HostState host, List<CardState> cards) {
        owner = search.waiter();
        Predicate<String> yields = yielding(search, host);
        Set<String> earlier = host.holders().stream()
                .filter(holder -> !holder.rank().queuedAt().isAfter(owner.rank().queuedAt()))
                .map(Holder::id)
                .collect(Collectors.toSet());
        for (CardState state : cards) {
            Card card = state.card();
            Map<Boolean, List<Long>> sizes = state.holders().stream()
                    .filter(holder -> !yields.test(holder.id()))
                    .collect(Collectors.partitioningBy(
                            holder -> earlier.contains(holder.id()),
                            Collectors.mapping(holder -> holder.on(card), Collectors.toList())));
            List<Long> later = sizes.getOrDefault(false, List.of());
            long taken = later.stream().mapToLong(Long::longValue).sum();
            long lacking = owner.demand().sizeOn(card) - state.freeMiB(yields) - taken;
            spareMiB.put(card.uuid(), leastLeftOver(sizes.getOrDefault(true, List.of()), lacking) - taken);
            sparePods.put(card.uuid(), owner.demand().exclusive() ? 0L : state.maxPods() - 1L - later.size());
        }
        spareResources = search.board()
                .occupancy()
                .free(host.node(), yields.or(earlier::contains))
                .minus(owner.needs().footprint().requests());
    }

    /** Reserves the cards that lack least, on a node where only Berth's pods are in the way. */
    static void make(Search search) {
        record Option(HostState host, List<CardState> cards, long lackingMiB) {}
        Demand demand = search.waiter().demand();
        search.hosts().stream()
                .filter(host ->
                        search.filter().conflict(host.node(), host::holds).isEmpty())
                .map(host -> {
                    Predicate<String> yields = yielding(search, host);
                    ToLongFunction<CardState> lacking =
                            card -> Math.max(0, demand.sizeOn(card.card()) - card.freeMiB(yields));
                    List<CardState> cards = search.suitable(host).stream()
                            .filter(card -> card.card().unavailable().isEmpty() && card.fits(demand, _ -> true))
                            .filter(card -> host.reservations().stream()
                                    .noneMatch(other -> other.spareMiB.containsKey(
                                            card.card().uuid())))
                            .sorted(Comparator.comparingLong(lacking))
                            .limit(demand.gpus())
                            .toList();
                    return new Option(
                            host, cards, cards.stream().mapToLong(lacking).sum());
                })
                .filter(option -> option.cards().size() == demand.gpus())
                .min(Comparator.comparingLong(Option::lackingMiB))
                .ifPresent(option ->
                        option.host().reservations().add(new Reservation(search, option.host(), option.cards())));
    }

    Waiter owner() {
        return owner;
    }

    boolean admits(Waiter waiter, Card card) {
        if (couldBePreempted(waiter)) {
            return true;
        }
        return waiter.needs().footprint().requests().shortageIn(spareResources).isEmpty()
                && waiter.demand().sizeOn(card) <= spareMiB.getOrDefault(card.uuid(), Long.MAX_VALUE)
                && sparePods.getOrDefault(card.uuid(), 1L) > 0;
    }

    void charge(Waiter waiter, List<GpuShare> gpus) {
        if (!couldBePreempted(waiter)) {
            spareResources = spareResources.minus(waiter.needs().footprint().requests());
            for (GpuShare gpu : gpus) {
                spareMiB.computeIfPresent(gpu.uuid(), (_, spare) -> spare - gpu.vramMiB());
                sparePods.computeIfPresent(gpu.uuid(), (_, spare) -> spare - 1);
            }
        }
    }

    private boolean couldBePreempted(Waiter waiter) {
        return owner.mayPreempt()
                && waiter.displaceable()
                && waiter.rank().priority() < owner.rank().priority();
    }

    /** The holders that are going, or that the waiter could send away as soon as that would help. */
    private static Predicate<String> yielding(Search search, HostState host) {
        return search.absentWith(host.holders().stream()
                .filter(holder ->
                        search.waiter().mayDisplace(holder) && search.board().mayEvict(List.of(holder)))
                .toList());
    }

    /** By how little some of these sizes can add up to more than is lacking. Bit n of the sums says that n can be made. */
    private static long leastLeftOver(List<Long> sizes, long lacking) {
        if (lacking <= 0) {
            return -lacking;
        }
        BigInteger sums = BigInteger.ONE;
        for (long size : sizes) {
            sums = sums.or(sums.shiftLeft(Math.toIntExact(size)));
        }
        return Math.max(0, sums.shiftRight(Math.toIntExact(lacking)).getLowestSetBit());
    }
}
