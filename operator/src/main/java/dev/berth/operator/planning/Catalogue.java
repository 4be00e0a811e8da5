package dev.berth.operator.planning;

import dev.berth.request.Sizes;
import java.util.HashMap;
import java.util.HashSet;
import java.util.List;
import java.util.Map;
import java.util.OptionalLong;
import java.util.Set;
import java.util.TreeSet;
import java.util.function.Predicate;
import java.util.stream.Collectors;

/** The cluster's cards as if they were all empty and in service. */
final class Catalogue {
    /** The cards that could hold a demand. */
    record Match(Demand demand, Set<String> models) implements Predicate<Card> {
        @Override
        public boolean test(Card card) {
            return models.contains(card.model()) && demand.vram().on(card.usableMiB()) <= card.usableMiB();
        }
    }

    /** One host for each set of cards. */
    private final List<Host> hosts;

    private final Set<String> models;
    private final Map<Demand, Match> matches = new HashMap<>();
    private final Map<Demand, OptionalLong> smallest = new HashMap<>();

    Catalogue(List<Host> all) {
        Set<List<List<Object>>> seen = new HashSet<>();
        this.hosts = all.stream()
                .filter(host -> seen.add(host.cards().stream()
                        .map(card -> List.<Object>of(card.model(), card.usableMiB(), card.otherMiB()))
                        .toList()))
                .toList();
        this.models = hosts.stream()
                .flatMap(host -> host.cards().stream())
                .map(Card::model)
                .collect(Collectors.toCollection(TreeSet::new));
    }

    Match match(Demand demand) {
        return matches.computeIfAbsent(
                demand,
                _ -> new Match(
                        demand, models.stream().filter(demand.models()::accept).collect(Collectors.toSet())));
    }

    /** The least that a grant for this demand could add up to; empty if no node could hold it. */
    OptionalLong smallestGrantMiB(Demand demand) {
        Match match = match(demand);
        return smallest.computeIfAbsent(
                demand,
                _ -> hosts.stream()
                        .map(host -> host.cards().stream()
                                .filter(match)
                                .mapToLong(demand::sizeOn)
                                .sorted()
                                .limit(demand.gpus())
                                .summaryStatistics())
                        .filter(sizes -> sizes.getCount() == demand.gpus())
                        .mapToLong(sizes -> sizes.getSum())
                        .min());
    }

    /** Why no node could hold it. */
    String shortfall(Demand demand) {
        Match match = match(demand);
        if (models.isEmpty()) {
            return "the cluster has no GPUs that Berth knows of";
        }
        if (match.models().isEmpty()) {
            return "the cluster's models are " + String.join(", ", models);
        }
        long most = hosts.stream()
                .mapToLong(host -> host.cards().stream().filter(match).count())
                .max()
                .orElse(0);
        if (most > 0) {
            return "no node has more than " + most + " of such cards";
        }
        long largest = hosts.stream()
                .flatMap(host -> host.cards().stream())
                .filter(card -> match.models().contains(card.model()))
                .mapToLong(Card::usableMiB)
                .max()
                .orElse(0);
        return "the largest card has " + Sizes.format(largest) + " usable";
    }
}
