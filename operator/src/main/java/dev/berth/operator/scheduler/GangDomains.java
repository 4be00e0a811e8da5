package dev.berth.operator.scheduler;

import dev.berth.operator.placement.ClusterSnapshot;
import dev.berth.operator.placement.NodeInfo;
import dev.berth.operator.placement.PendingGang;
import java.util.ArrayList;
import java.util.Collection;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import java.util.function.Function;
import java.util.stream.Stream;

/** Groups nodes into the topology domains that a gang may run in. */
final class GangDomains {
    private final Optional<String> required;
    private final List<NodeInfo> occupied;
    private final List<Function<NodeInfo, Optional<String>>> levels = new ArrayList<>();

    /** {@code labels} has the widest level first. */
    GangDomains(PendingGang gang, List<String> labels, ClusterSnapshot snapshot) {
        required = gang.topology();
        occupied = gang.nodes().stream()
                .sorted()
                .flatMap(name -> snapshot.node(name).stream())
                .toList();
        levels.add(node -> Optional.of(node.name()));
        labels.reversed().forEach(label -> levels.add(node -> valueOf(node, label)));
        levels.add(_ -> Optional.of(""));
    }

    /** The domains of each level in turn, from single nodes to the widest. */
    Stream<List<List<NodeInfo>>> narrowestFirst(Collection<NodeInfo> nodes) {
        return levels.stream().map(level -> group(nodes, level));
    }

    /** One domain for each value of the gang's required label, or all the nodes if it has none. */
    List<List<NodeInfo>> widest(Collection<NodeInfo> nodes) {
        return group(nodes, levels.getLast());
    }

    /** Leaves out the domains that do not hold the members which have their grants already. */
    private List<List<NodeInfo>> group(Collection<NodeInfo> nodes, Function<NodeInfo, Optional<String>> level) {
        Function<NodeInfo, Optional<List<String>>> keyOf = node -> level.apply(node)
                .flatMap(value -> required.isEmpty()
                        ? Optional.of(List.of(value))
                        : valueOf(node, required.get()).map(own -> List.of(value, own)));
        Map<List<String>, List<NodeInfo>> domains = new LinkedHashMap<>();
        nodes.forEach(node -> keyOf.apply(node)
                .ifPresent(key ->
                        domains.computeIfAbsent(key, _ -> new ArrayList<>()).add(node)));
        occupied.stream()
                .map(keyOf)
                .distinct()
                .forEach(key -> domains.keySet().retainAll(key.stream().toList()));
        return List.copyOf(domains.values());
    }

    private static Optional<String> valueOf(NodeInfo node, String label) {
        return Optional.ofNullable(node.facts().labels().get(label));
    }
}
