package dev.berth.operator.cache;

import dev.berth.api.PowerPolicySpec;
import dev.berth.operator.placement.filter.NodeFacts;
import dev.berth.operator.placement.filter.Selector;
import java.util.Collection;
import java.util.Comparator;
import java.util.Optional;

/**
 * A PowerPolicy.
 *
 * @param problem why it cannot be applied
 */
public record PolicyRecord(String name, Selector nodes, PowerPolicySpec spec, Optional<String> problem) {
    /** The valid policy that governs a node: the highest precedence wins, then the first name. */
    public static Optional<PolicyRecord> governing(Collection<PolicyRecord> policies, NodeFacts node) {
        return policies.stream()
                .filter(policy -> policy.problem.isEmpty() && policy.nodes.matches(node.labels()))
                .min(Comparator.comparingInt((PolicyRecord policy) -> policy.spec.precedence())
                        .reversed()
                        .thenComparing(PolicyRecord::name));
    }
}
