package dev.berth.operator.placement.filter;

import java.util.List;
import java.util.Optional;

/** What a pod demands of its node and its neighbours. */
public record Constraints(
        List<NodeRule> nodeRules, List<Toleration> tolerations, List<PodTerm> affinity, List<Spread> spread) {
    public static final Constraints NONE = new Constraints(List.of(), List.of(), List.of(), List.of());

    /** An empty key or effect matches any. */
    public record Toleration(String key, boolean anyValue, String value, String effect) {
        boolean tolerates(NodeFacts.Taint taint) {
            return (key.isEmpty() || key.equals(taint.key()))
                    && (effect.isEmpty() || effect.equals(taint.effect()))
                    && (anyValue || value.equals(taint.value()));
        }
    }

    /** A topology spread constraint that the scheduler will not break. */
    public record Spread(
            Selector pods,
            String topologyKey,
            int maxSkew,
            int minDomains,
            boolean honoursAffinity,
            boolean honoursTaints) {}

    Optional<NodeFacts.Taint> untolerated(NodeFacts node) {
        return node.taints().stream()
                .filter(taint -> tolerations.stream().noneMatch(toleration -> toleration.tolerates(taint)))
                .findFirst();
    }
}
