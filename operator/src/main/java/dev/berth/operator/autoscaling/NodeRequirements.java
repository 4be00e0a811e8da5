package dev.berth.operator.autoscaling;

import static java.util.Objects.requireNonNull;

import dev.berth.operator.placement.filter.NodeFacts;
import dev.berth.operator.placement.filter.NodeRule;
import dev.berth.operator.placement.filter.Selector;
import dev.berth.operator.placement.filter.Toleration;
import dev.berth.request.GpuModels;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import java.util.SortedSet;
import java.util.stream.Collectors;
import java.util.stream.Stream;

/**
 * What a new node must be like for a group of waiting pods.
 *
 * @param terms one of these must match the node's labels
 */
record NodeRequirements(List<Selector> terms, List<Toleration> tolerations, GpuModels models) {
    /** Each rule of a pod multiplies the alternatives. Leaving some out only narrows the choice of nodes. */
    private static final int MAX_TERMS = 16;

    /** The result is empty if the pods name the nodes that they want, because no new node would be one of those. */
    static Optional<NodeRequirements> of(WaiterGroup group, SortedSet<String> unfitInstanceTypes) {
        List<Selector> terms = List.of(
                unfitInstanceTypes.isEmpty()
                        ? Selector.ALL
                        : new Selector(List.of(new Selector.Requirement(
                                PoolNode.INSTANCE_TYPE, "NotIn", List.copyOf(unfitInstanceTypes)))));
        for (NodeRule rule : group.nodeRules()) {
            List<Selector> alternatives = rule.terms().stream()
                    .flatMap(term -> forNewNode(term).stream())
                    .toList();
            terms = terms.stream()
                    .flatMap(term -> alternatives.stream().map(term::and))
                    .limit(MAX_TERMS)
                    .toList();
        }
        return terms.isEmpty()
                ? Optional.empty()
                : Optional.of(new NodeRequirements(
                        terms, group.tolerations(), group.requirement().models()));
    }

    boolean matches(NodeFacts node) {
        return terms.stream().anyMatch(term -> term.matches(node.labels()));
    }

    /** A new node has a new name. Karpenter also ignores a pod that says anything about names. */
    private static Optional<Selector> forNewNode(NodeRule.Term term) {
        Map<Boolean, List<Selector.Requirement>> onName = term.labels().requirements().stream()
                .collect(Collectors.partitioningBy(each ->
                        each.key().equals(PoolNode.HOSTNAME) || each.key().isEmpty()));
        boolean allowsNewName = Stream.concat(
                        requireNonNull(onName.get(true)).stream(), term.fields().requirements().stream())
                .allMatch(each -> List.of("NotIn", "Exists").contains(each.operator()));
        return Optional.of(new Selector(requireNonNull(onName.get(false)))).filter(_ -> allowsNewName);
    }
}
