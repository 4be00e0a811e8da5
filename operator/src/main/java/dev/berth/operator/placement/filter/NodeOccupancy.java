package dev.berth.operator.placement.filter;

import java.util.ArrayList;
import java.util.Collection;
import java.util.HashMap;
import java.util.HashSet;
import java.util.List;
import java.util.Map;
import java.util.NavigableMap;
import java.util.Optional;
import java.util.Set;
import java.util.TreeMap;
import java.util.function.Function;
import java.util.function.Predicate;
import org.jspecify.annotations.Nullable;

/** The pods that are on each node, or on their way there. */
public final class NodeOccupancy {
    private final Function<String, Map<String, String>> labelsOfNamespace;
    private final Map<String, NodeFacts> nodes = new HashMap<>();
    private final Map<String, List<AssignedPod>> byNode = new HashMap<>();
    private final Map<PodTerm, List<AssignedPod>> repellers = new HashMap<>();
    private final Map<WeightedTerm<PodTerm>, List<AssignedPod>> influences = new HashMap<>();
    private final Map<String, Resources> free = new HashMap<>();
    private final Set<String> softlyTainted = new HashSet<>();
    private final NavigableMap<Integer, Integer> podsByPriority = new TreeMap<>();
    private int lowestPriority = Integer.MAX_VALUE;

    public NodeOccupancy(Function<String, Map<String, String>> labelsOfNamespace) {
        this.labelsOfNamespace = labelsOfNamespace;
    }

    public void putNode(String name, Optional<NodeFacts> facts) {
        facts.ifPresentOrElse(each -> nodes.put(name, each), () -> nodes.remove(name));
        free.remove(name);
        if (facts.stream().flatMap(node -> node.taints().stream()).anyMatch(NodeFacts.Taint::isPreference)) {
            softlyTainted.add(name);
        } else {
            softlyTainted.remove(name);
        }
    }

    public void add(AssignedPod pod) {
        byNode.computeIfAbsent(pod.node(), _ -> new ArrayList<>()).add(pod);
        pod.info()
                .antiAffinity()
                .forEach(term ->
                        repellers.computeIfAbsent(term, _ -> new ArrayList<>()).add(pod));
        pod.info()
                .influences()
                .forEach(term ->
                        influences.computeIfAbsent(term, _ -> new ArrayList<>()).add(pod));
        free.computeIfPresent(pod.node(), (_, left) -> left.minus(pod.info().requests()));
        countPriority(pod, 1);
    }

    public void remove(AssignedPod pod) {
        byNode.computeIfPresent(pod.node(), (_, pods) -> without(pods, pod));
        pod.info().antiAffinity().forEach(term -> repellers.computeIfPresent(term, (_, pods) -> without(pods, pod)));
        pod.info().influences().forEach(term -> influences.computeIfPresent(term, (_, pods) -> without(pods, pod)));
        free.computeIfPresent(pod.node(), (_, left) -> left.plus(pod.info().requests()));
        countPriority(pod, -1);
    }

    /** Whether any pod in the cluster has a lower PriorityClass than this one. */
    public boolean hasPodBelow(PodInfo pod) {
        return lowestPriority < pod.importance().priority();
    }

    private void countPriority(AssignedPod pod, int change) {
        podsByPriority.merge(
                pod.info().importance().priority(), change, (one, other) -> one + other == 0 ? null : one + other);
        lowestPriority = podsByPriority.isEmpty() ? Integer.MAX_VALUE : podsByPriority.firstKey();
    }

    /** The anti-affinity terms of all these pods. A pod's {@link #signature} depends on them. */
    public Set<PodTerm> antiAffinityTerms() {
        return repellers.keySet();
    }

    Optional<NodeFacts> node(String name) {
        return Optional.ofNullable(nodes.get(name));
    }

    private static @Nullable List<AssignedPod> without(List<AssignedPod> pods, AssignedPod pod) {
        pods.removeIf(each -> each.id().equals(pod.id()));
        return pods.isEmpty() ? null : pods;
    }

    /** What would be free on the node without the pods whose IDs are {@code absent}. */
    public Resources free(NodeFacts node, Predicate<String> absent) {
        Resources left = free(node);
        for (AssignedPod assigned : on(node)) {
            if (absent.test(assigned.id())) {
                left = left.plus(assigned.info().requests());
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
            for (AssignedPod assigned : on(node)) {
                if (lacking <= 0) {
                    break;
                }
                if (absent.test(assigned.id())) {
                    lacking -= assigned.info().requests().amount(resource);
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
                        .map(assigned -> assigned.info().requests())
                        .reduce(node.allocatable(), Resources::minus));
    }

    /** Two pods with equal signatures fit the same nodes. Labels count only where some rule reads them, and preferences not at all. */
    public Object signature(PodNeeds needs) {
        PodInfo pod = needs.info();
        Constraints constraints = needs.constraints();
        boolean readsOwnLabels =
                !constraints.affinity().isEmpty() || !constraints.spread().isEmpty();
        return List.of(
                pod.namespace(),
                pod.requests(),
                pod.ports(),
                pod.antiAffinity(),
                readsOwnLabels ? pod.labels() : Map.of(),
                Set.copyOf(repelling(pod).keySet()),
                constraints.nodeRules(),
                constraints.tolerations(),
                constraints.affinity(),
                constraints.spread(),
                needs.volumes().signature());
    }

    Map<PodTerm, List<AssignedPod>> repelling(PodInfo pod) {
        Map<PodTerm, List<AssignedPod>> matching = new HashMap<>(repellers);
        matching.keySet().removeIf(term -> !matches(term, pod));
        return matching;
    }

    /** The weighted terms of these pods, each with the pods that have it. */
    Map<WeightedTerm<PodTerm>, List<AssignedPod>> influences() {
        return influences;
    }

    boolean hasSoftTaints() {
        return !softlyTainted.isEmpty();
    }

    boolean matches(PodTerm term, PodInfo pod) {
        return term.matches(pod, labelsOfNamespace);
    }

    List<AssignedPod> on(NodeFacts node) {
        return byNode.getOrDefault(node.name(), List.of());
    }

    List<AssignedPod> pods(Predicate<PodInfo> wanted) {
        return byNode.values().stream()
                .flatMap(List::stream)
                .filter(assigned -> wanted.test(assigned.info()))
                .toList();
    }

    Collection<NodeFacts> nodes() {
        return nodes.values();
    }
}
