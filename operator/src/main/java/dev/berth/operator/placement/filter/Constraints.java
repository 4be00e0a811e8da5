package dev.berth.operator.placement.filter;

import java.util.List;
import java.util.Optional;
import java.util.stream.Stream;

/** What a pod demands of its node and its neighbours, and what it only prefers. */
public record Constraints(
        List<NodeRule> nodeRules,
        List<Toleration> tolerations,
        List<PodTerm> affinity,
        List<Spread> spread,
        Preferences preferences) {
    public static final Constraints NONE =
            new Constraints(List.of(), List.of(), List.of(), List.of(), Preferences.NONE);

    /** A topology spread constraint. */
    public record Spread(
            Selector pods,
            String topologyKey,
            int maxSkew,
            int minDomains,
            boolean honoursAffinity,
            boolean honoursTaints) {}

    /** Preferred node affinity, preferred pod affinity and anti-affinity, and spread that is {@code ScheduleAnyway}. */
    public record Preferences(
            List<WeightedTerm<NodeRule>> nodes, List<WeightedTerm<PodTerm>> pods, List<Spread> spread) {
        public static final Preferences NONE = new Preferences(List.of(), List.of(), List.of());
    }

    /** The constraints of a pod that asks for nothing but to tolerate these taints. */
    public static Constraints tolerating(List<NodeFacts.Taint> taints) {
        return new Constraints(
                List.of(),
                taints.stream()
                        .map(taint -> new Toleration(taint.key(), "Exists", "", ""))
                        .toList(),
                List.of(),
                List.of(),
                Preferences.NONE);
    }

    public Constraints and(NodeRule rule) {
        return new Constraints(
                Stream.concat(nodeRules.stream(), Stream.of(rule)).toList(),
                tolerations,
                affinity,
                spread,
                preferences);
    }

    /** A taint that keeps the pod off the node. */
    Optional<NodeFacts.Taint> untolerated(NodeFacts node) {
        for (NodeFacts.Taint taint : node.taints()) {
            if (!taint.isPreference() && !tolerates(taint)) {
                return Optional.of(taint);
            }
        }
        return Optional.empty();
    }

    boolean tolerates(NodeFacts.Taint taint) {
        return tolerations.stream().anyMatch(toleration -> toleration.tolerates(taint));
    }
}
