package dev.berth.operator.placement.filter;

import java.util.ArrayList;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.function.Function;
import java.util.stream.Stream;

/** Finds what a node can reach among thousands of things, such as local volumes, that each name a few nodes. */
final class NodeIndex<T> {
    private final Function<T, NodeRule> reach;
    /** By the key and then the value of a label that one of the thing's terms requires. */
    private final Map<String, Map<String, List<T>>> byLabel = new HashMap<>();

    private final List<T> others = new ArrayList<>();

    NodeIndex(List<T> things, Function<T, NodeRule> reach) {
        this.reach = reach;
        things.forEach(thing -> reach.apply(thing).terms().forEach(term -> add(thing, term)));
    }

    /** A thing may come more than once. */
    Stream<T> reachableFrom(NodeFacts node) {
        List<T> candidates = new ArrayList<>(others);
        byLabel.forEach((key, byValue) ->
                candidates.addAll(byValue.getOrDefault(node.labels().get(key), List.of())));
        return candidates.stream().filter(thing -> reach.apply(thing).allows(node));
    }

    private void add(T thing, NodeRule.Term term) {
        for (Selector.Requirement label : term.labels().requirements()) {
            if (label.operator().equals("In")) {
                Map<String, List<T>> byValue = byLabel.computeIfAbsent(label.key(), _ -> new HashMap<>());
                label.values()
                        .forEach(value -> byValue.computeIfAbsent(value, _ -> new ArrayList<>())
                                .add(thing));
                return;
            }
        }
        others.add(thing);
    }
}
