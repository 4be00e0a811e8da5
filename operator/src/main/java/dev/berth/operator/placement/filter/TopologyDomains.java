package dev.berth.operator.placement.filter;

import java.util.ArrayList;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import java.util.function.Predicate;

/** Some pods, grouped by the value of one node label. */
final class TopologyDomains {
    private final String key;
    private final Map<String, List<String>> ids = new HashMap<>();

    TopologyDomains(String key, List<AssignedPod> pods, NodeOccupancy occupancy) {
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
        long count = 0;
        for (String id : ids.getOrDefault(domain, List.of())) {
            count += absent.test(id) ? 0 : 1;
        }
        return count;
    }

    long countNear(NodeFacts node, Predicate<String> absent) {
        return of(node).map(domain -> count(domain, absent)).orElse(0L);
    }

    boolean anyNear(NodeFacts node, Predicate<String> absent) {
        return countNear(node, absent) > 0;
    }

    boolean isEmpty(Predicate<String> absent) {
        return ids.values().stream().allMatch(pods -> pods.stream().allMatch(absent));
    }
}
