package dev.berth.operator.placement.filter;

import java.util.List;
import java.util.Map;

/**
 * A node selector, a node affinity or a volume's reach. One of its terms must match.
 *
 * @param obstacle what to say of a node that matches none
 */
public record NodeRule(String obstacle, List<Term> terms) {
    public static final NodeRule ANY = of("", Selector.ALL);
    public static final NodeRule NONE = new NodeRule("", List.of());

    public record Term(Selector labels, Selector fields) {}

    public static NodeRule of(String obstacle, Selector labels) {
        return new NodeRule(obstacle, List.of(new Term(labels, Selector.ALL)));
    }

    public static NodeRule onlyNode(String obstacle, String name) {
        return new NodeRule(obstacle, List.of(new Term(Selector.ALL, Selector.of(Map.of("metadata.name", name)))));
    }

    boolean allows(NodeFacts node) {
        for (Term term : terms) {
            if (term.labels.matches(node.labels()) && term.fields.matches(Map.of("metadata.name", node.name()))) {
                return true;
            }
        }
        return false;
    }
}
