package dev.berth.operator.placement.filter;

import java.util.ArrayList;
import java.util.HashSet;
import java.util.List;
import java.util.Set;
import java.util.function.Predicate;
import java.util.function.ToDoubleFunction;
import java.util.function.ToLongFunction;

/**
 * Scores nodes by how well they meet a pod's preferences, as kube-scheduler's default profile does. Each kind of
 * preference is scaled to 0-100 among the nodes where the pod fits, and the kinds are added up by their weights.
 */
public final class NodeScorer {
    private static final long FULL = 100;
    private static final int TAINT_WEIGHT = 3;
    private static final int OTHER_WEIGHT = 2;

    private record Range(long least, long most) {}

    private final PodNeeds needs;
    private final Constraints.Preferences preferences;
    private final NodeOccupancy occupancy;
    private final Predicate<String> absent;
    private final List<WeightedTerm<TopologyDomains>> neighbours = new ArrayList<>();

    /** The pods whose IDs are {@code absent} neither attract nor repel. */
    public NodeScorer(PodNeeds needs, NodeOccupancy occupancy, Predicate<String> absent) {
        this.needs = needs;
        this.preferences = needs.constraints().preferences();
        this.occupancy = occupancy;
        this.absent = absent;
        preferences
                .pods()
                .forEach(own -> addNeighbours(own, occupancy.pods(other -> occupancy.matches(own.term(), other))));
        occupancy.influences().forEach((theirs, pods) -> {
            if (occupancy.matches(theirs.term(), needs.info())) {
                addNeighbours(theirs, pods);
            }
        });
    }

    /** Whether every node has the same score. */
    public boolean isIndifferent() {
        return preferences.nodes().isEmpty()
                && preferences.spread().isEmpty()
                && neighbours.isEmpty()
                && !occupancy.hasSoftTaints();
    }

    /** Higher is better. {@code fits} is asked only about the nodes that could change a scale. */
    public ToLongFunction<NodeFacts> among(List<NodeFacts> nodes, Predicate<NodeFacts> fits) {
        long mostTaints = rangeOf(this::softTaints, nodes, fits).most;
        long mostAffinity = rangeOf(this::nodeAffinity, nodes, fits).most;
        Range podAffinity = rangeOf(this::podAffinity, nodes, fits);
        ToLongFunction<NodeFacts> spread = preferences.spread().isEmpty() ? _ -> 0 : spreadAmong(nodes, fits);
        return node -> TAINT_WEIGHT * (FULL - percent(softTaints(node), mostTaints))
                + OTHER_WEIGHT * percent(nodeAffinity(node), mostAffinity)
                + OTHER_WEIGHT * percent(podAffinity(node) - podAffinity.least, podAffinity.most - podAffinity.least)
                + OTHER_WEIGHT * spread.applyAsLong(node);
    }

    private void addNeighbours(WeightedTerm<PodTerm> term, List<AssignedPod> pods) {
        neighbours.add(new WeightedTerm<>(
                term.weight(), new TopologyDomains(term.term().topologyKey(), pods, occupancy)));
    }

    private long softTaints(NodeFacts node) {
        long count = 0;
        for (NodeFacts.Taint taint : node.taints()) {
            count += taint.isPreference() && !needs.constraints().tolerates(taint) ? 1 : 0;
        }
        return count;
    }

    private long nodeAffinity(NodeFacts node) {
        long sum = 0;
        for (WeightedTerm<NodeRule> rule : preferences.nodes()) {
            sum += rule.term().allows(node) ? rule.weight() : 0;
        }
        return sum;
    }

    private long podAffinity(NodeFacts node) {
        long sum = 0;
        for (WeightedTerm<TopologyDomains> pods : neighbours) {
            sum += pods.weight() * pods.term().countNear(node, absent);
        }
        return sum;
    }

    /** A node that lacks one of the constraints' labels scores nothing. */
    private ToLongFunction<NodeFacts> spreadAmong(List<NodeFacts> nodes, Predicate<NodeFacts> fits) {
        Predicate<NodeFacts> labelled = node -> SpreadCheck.hasLabelsOf(preferences.spread(), node);
        List<NodeFacts> candidates = nodes.stream().filter(labelled).toList();
        List<ToDoubleFunction<NodeFacts>> parts = preferences.spread().stream()
                .map(spread -> crowding(spread, candidates, fits))
                .toList();
        ToLongFunction<NodeFacts> crowding = node -> Math.round(
                parts.stream().mapToDouble(part -> part.applyAsDouble(node)).sum());
        Range range = rangeOf(crowding, candidates, fits);
        return node -> {
            if (!labelled.test(node)) {
                return 0;
            }
            return range.most == 0 ? FULL : percent(range.most + range.least - crowding.applyAsLong(node), range.most);
        };
    }

    /** Each pod in a domain weighs more if there are more domains to choose from, and less under a larger skew. */
    private ToDoubleFunction<NodeFacts> crowding(
            Constraints.Spread spread, List<NodeFacts> nodes, Predicate<NodeFacts> fits) {
        Set<String> domains = new HashSet<>();
        for (NodeFacts node : nodes) {
            String domain = node.labels().getOrDefault(spread.topologyKey(), "");
            if (!domains.contains(domain) && fits.test(node)) {
                domains.add(domain);
            }
        }
        double weight = Math.log(domains.size() + 2);
        SpreadCheck pods = new SpreadCheck(spread, preferences.spread(), needs, occupancy);
        return node -> pods.countNear(node, absent) * weight + (spread.maxSkew() - 1);
    }

    private static Range rangeOf(ToLongFunction<NodeFacts> measure, List<NodeFacts> nodes, Predicate<NodeFacts> fits) {
        long least = Long.MAX_VALUE;
        long most = Long.MIN_VALUE;
        for (NodeFacts node : nodes) {
            long value = measure.applyAsLong(node);
            if ((value < least || value > most) && fits.test(node)) {
                least = Math.min(least, value);
                most = Math.max(most, value);
            }
        }
        return least > most ? new Range(0, 0) : new Range(least, most);
    }

    private static long percent(long part, long whole) {
        return whole == 0 ? 0 : FULL * part / whole;
    }
}
