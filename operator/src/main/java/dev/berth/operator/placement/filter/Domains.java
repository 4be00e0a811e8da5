package dev.berth.operator.placement.filter;

import java.util.ArrayList;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import java.util.function.Predicate;

/** Some pods, grouped by the value of one node label. */
final class Domains {
    private final String key;
    private final Map<String, List<String>> ids = new HashMap<>();

    Domains(String key, List<AssignedPod> pods, Occupancy occupancy) {
        this.key = key;
        for (AssignedPod assigned : pods) {
            occupancy
                    .node(assigned.node())
                    .flatMap(this::of)
                    .ifPresent(domain ->
                            ids.computeIfAbsent(domain, _ -> new ArrayList<>()).add(assigned.id()));
        }
    }

    Optional<String> of(NodeFacts node) {
        return Optional.ofNullable(node.labels().get(key));
    }

    long count(String domain, Predicate<String> absent) {
        return ids.getOrDefault(domain, List.of()).stream()
                .filter(absent.negate())
                .count();
    }

    boolean anyNear(NodeFacts node, Predicate<String> absent) {
        return of(node).filter(domain -> count(domain, absent) > 0).isPresent();
    }

    boolean isEmpty() {
        return ids.isEmpty();
    }
}
