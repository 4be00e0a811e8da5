package dev.berth.operator.cache;

import static java.util.Objects.requireNonNullElse;

import dev.berth.operator.placement.filter.NodeRule;
import dev.berth.operator.placement.filter.Selector;
import dev.berth.request.Text;
import io.fabric8.kubernetes.api.model.LabelSelector;
import io.fabric8.kubernetes.api.model.NodeSelectorRequirement;
import io.fabric8.kubernetes.api.model.NodeSelectorTerm;
import java.util.List;
import java.util.Optional;
import java.util.Set;
import org.jspecify.annotations.Nullable;

/** Reads Kubernetes' kinds of selector. */
final class Selectors {
    private Selectors() {}

    /** An absent selector matches nothing, and an empty one everything. */
    static Selector labels(@Nullable LabelSelector selector) {
        if (selector == null) {
            return Selector.NONE;
        }
        return Selector.of(selector.getMatchLabels())
                .and(new Selector(selector.getMatchExpressions().stream()
                        .map(each -> new Selector.Requirement(
                                requireNonNullElse(each.getKey(), ""),
                                requireNonNullElse(each.getOperator(), ""),
                                each.getValues()))
                        .toList()));
    }

    /** Names an operator that a label selector cannot have. */
    static Optional<String> problem(String field, Selector selector) {
        return selector.requirements().stream()
                .map(Selector.Requirement::operator)
                .filter(operator ->
                        !Set.of("In", "NotIn", "Exists", "DoesNotExist").contains(operator))
                .map(operator -> field + ": " + Text.quote(operator)
                        + " is not an operator; write In, NotIn, Exists or DoesNotExist")
                .findFirst();
    }

    /** An empty term matches no node. */
    static NodeRule nodes(String obstacle, List<NodeSelectorTerm> terms) {
        return new NodeRule(
                obstacle,
                terms.stream()
                        .filter(term -> !term.getMatchExpressions().isEmpty()
                                || !term.getMatchFields().isEmpty())
                        .map(term -> new NodeRule.Term(
                                requirements(term.getMatchExpressions()), requirements(term.getMatchFields())))
                        .toList());
    }

    private static Selector requirements(List<NodeSelectorRequirement> requirements) {
        return new Selector(requirements.stream()
                .map(each -> new Selector.Requirement(each.getKey(), each.getOperator(), each.getValues()))
                .toList());
    }
}
