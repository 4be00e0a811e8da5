package dev.berth.operator.fit;

import java.util.ArrayList;
import java.util.Collection;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import java.util.function.Function;
import java.util.function.Predicate;

/** Who is on which node, as a plan adds to it. */
public final class Occupancy {
    private final Collection<NodeFacts> nodes;
    private final Function<String, Map<String, String>> labelsOfNamespace;
    private final Map<String, List<Resident>> byNode = new HashMap<>();
    private final Map<PodTerm, List<Resident>> repellers = new HashMap<>();
    private final Map<String, Resources> free = new HashMap<>();

    public Occupancy(
            Collection<NodeFacts> nodes,
            List<Resident> residents,
            Function<String, Map<String, String>> labelsOfNamespace) {
        this.nodes = nodes;
        this.labelsOfNamespace = labelsOfNamespace;
        residents.forEach(this::add);
    }

    public void add(Resident resident) {
        byNode.computeIfAbsent(resident.node().name(), _ -> new ArrayList<>()).add(resident);
        resident.footprint()
                .antiAffinity()
                .forEach(term ->
                        repellers.computeIfAbsent(term, _ -> new ArrayList<>()).add(resident));
        free.computeIfPresent(
                resident.node().name(),
                (_, left) -> left.minus(resident.footprint().requests()));
    }

    /** What would be free on the node without the residents whose IDs are {@code absent}. */
    public Resources free(NodeFacts node, Predicate<String> absent) {
        Resources left = free(node);
        for (Resident resident : on(node)) {
            if (absent.test(resident.id())) {
                left = left.plus(resident.footprint().requests());
            }
        }
        return left;
    }

    /** The same as {@link Resources#shortageIn} what would be free, without adding up what is not short. */
    Optional<String> shortage(Resources requests, NodeFacts node, Predicate<String> absent) {
        Resources left = free(node);
        String first = null;
        for (Map.Entry<String, Long> need : requests.amounts().entrySet()) {
            String resource = need.getKey();
            long lacking = need.getValue() > 0 ? need.getValue() - left.amount(resource) : 0;
            for (Resident resident : on(node)) {
                if (lacking > 0 && absent.test(resident.id())) {
                    lacking -= resident.footprint().requests().amount(resource);
                }
            }
            if (lacking > 0 && (first == null || resource.compareTo(first) < 0)) {
                first = resource;
            }
        }
        return Optional.ofNullable(first);
    }

    private Resources free(NodeFacts node) {
        return free.computeIfAbsent(
                node.name(),
                _ -> on(node).stream()
                        .map(resident -> resident.footprint().requests())
                        .reduce(node.allocatable(), Resources::minus));
    }

    /** Two pods with equal signatures fit the same nodes. Labels count only where some rule reads them. */
    public Object signature(PodNeeds needs) {
        Footprint pod = needs.footprint();
        Constraints constraints = needs.constraints();
        boolean readsOwnLabels =
                !constraints.affinity().isEmpty() || !constraints.spread().isEmpty();
        return List.of(
                pod.namespace(),
                pod.requests(),
                pod.ports(),
                pod.antiAffinity(),
                readsOwnLabels ? pod.labels() : Map.of(),
                repelling(pod).keySet(),
                constraints,
                needs.volumeRules(),
                needs.soleClaims());
    }

    Map<PodTerm, List<Resident>> repelling(Footprint pod) {
        Map<PodTerm, List<Resident>> matching = new HashMap<>(repellers);
        matching.keySet().removeIf(term -> !matches(term, pod));
        return matching;
    }

    boolean matches(PodTerm term, Footprint pod) {
        return term.matches(pod, labelsOfNamespace);
    }

    List<Resident> on(NodeFacts node) {
        return byNode.getOrDefault(node.name(), List.of());
    }

    List<Resident> residents(Predicate<Footprint> wanted) {
        return byNode.values().stream()
                .flatMap(List::stream)
                .filter(resident -> wanted.test(resident.footprint()))
                .toList();
    }

    Collection<NodeFacts> nodes() {
        return nodes;
    }
}
