package dev.berth.operator.placement.filter;

import java.util.Set;
import java.util.function.Predicate;
import java.util.stream.Collectors;

/** One topology spread constraint, counted over the nodes that it applies to. */
final class SpreadCheck {
    private final Constraints.Spread spread;
    private final Domains matching;
    private final Set<String> domains;
    private final int self;

    SpreadCheck(Constraints.Spread spread, PodNeeds needs, Occupancy occupancy) {
        Constraints constraints = needs.constraints();
        Predicate<NodeFacts> counted = node -> constraints.spread().stream()
                        .allMatch(each -> node.labels().containsKey(each.topologyKey()))
                && (!spread.honoursAffinity()
                        || constraints.nodeRules().stream().allMatch(rule -> rule.allows(node)))
                && (!spread.honoursTaints() || constraints.untolerated(node).isEmpty());
        this.spread = spread;
        this.matching = new Domains(
                spread.topologyKey(),
                occupancy
                        .pods(pod -> pod.namespace().equals(needs.footprint().namespace())
                                && spread.pods().matches(pod.labels()))
                        .stream()
                        .filter(assigned -> !assigned.terminating()
                                && occupancy
                                        .node(assigned.node())
                                        .filter(counted)
                                        .isPresent())
                        .toList(),
                occupancy);
        this.domains = occupancy.nodes().stream()
                .filter(counted)
                .flatMap(node -> matching.of(node).stream())
                .collect(Collectors.toSet());
        this.self = spread.pods().matches(needs.footprint().labels()) ? 1 : 0;
    }

    boolean allows(NodeFacts node, Predicate<String> absent) {
        long fewest = domains.size() < spread.minDomains()
                ? 0
                : domains.stream()
                        .mapToLong(domain -> matching.count(domain, absent))
                        .min()
                        .orElse(0);
        return matching.of(node)
                .filter(domain -> matching.count(domain, absent) + self - fewest <= spread.maxSkew())
                .isPresent();
    }
}
