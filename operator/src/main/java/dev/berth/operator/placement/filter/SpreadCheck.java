package dev.berth.operator.placement.filter;

import java.util.List;
import java.util.Set;
import java.util.function.Predicate;
import java.util.stream.Collectors;

/** One topology spread constraint, counted over the nodes that it applies to. */
final class SpreadCheck {
    private final Constraints.Spread spread;
    private final TopologyDomains matching;
    private final Set<String> domains;
    private final int self;

    /** A node counts only if it has the labels of all the {@code peers}: the pod's hard constraints, or its soft ones. */
    SpreadCheck(Constraints.Spread spread, List<Constraints.Spread> peers, PodNeeds needs, NodeOccupancy occupancy) {
        Constraints constraints = needs.constraints();
        List<NodeFacts> counted = occupancy.nodes().stream()
                .filter(node -> hasLabelsOf(peers, node)
                        && (!spread.honoursAffinity()
                                || constraints.nodeRules().stream().allMatch(rule -> rule.allows(node)))
                        && (!spread.honoursTaints()
                                || constraints.untolerated(node).isEmpty()))
                .toList();
        // Here alone, kube-scheduler takes an empty selector to match no other pod.
        Predicate<PodInfo> selected = pod -> !spread.pods().equals(Selector.ALL)
                && pod.namespace().equals(needs.info().namespace())
                && spread.pods().matches(pod.labels());
        this.spread = spread;
        this.matching = new TopologyDomains(
                spread.topologyKey(),
                counted.stream()
                        .flatMap(node -> occupancy.on(node).stream())
                        .filter(assigned -> !assigned.terminating() && selected.test(assigned.info()))
                        .toList(),
                occupancy);
        this.domains =
                counted.stream().flatMap(node -> matching.of(node).stream()).collect(Collectors.toSet());
        this.self = spread.pods().matches(needs.info().labels()) ? 1 : 0;
    }

    static boolean hasLabelsOf(List<Constraints.Spread> constraints, NodeFacts node) {
        return constraints.stream().allMatch(each -> node.labels().containsKey(each.topologyKey()));
    }

    boolean allows(NodeFacts node, Predicate<String> absent) {
        long neededElsewhere = countNear(node, absent) + self - spread.maxSkew();
        return matching.of(node).isPresent()
                && (neededElsewhere <= 0
                        || (domains.size() >= spread.minDomains()
                                && domains.stream()
                                        .allMatch(domain -> matching.count(domain, absent) >= neededElsewhere)));
    }

    long countNear(NodeFacts node, Predicate<String> absent) {
        return matching.countNear(node, absent);
    }
}
