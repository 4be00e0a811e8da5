package dev.berth.operator.placement.filter;

import java.util.ArrayList;
import java.util.Comparator;
import java.util.HashSet;
import java.util.List;
import java.util.Optional;
import java.util.Set;
import java.util.function.Predicate;

/** The scheduler's filters for one pod. What needs the whole cluster is worked out once, when this is made. */
public final class NodeFilter {
    private final PodNeeds needs;
    private final NodeOccupancy occupancy;
    private final List<TopologyDomains> repulsions = new ArrayList<>();
    private final List<TopologyDomains> attractions = new ArrayList<>();
    private final List<SpreadCheck> spreads = new ArrayList<>();
    private final VolumeCheck volumes;
    private final boolean attractsItself;

    public NodeFilter(PodNeeds needs, NodeOccupancy occupancy) {
        this.needs = needs;
        this.occupancy = occupancy;
        PodInfo pod = needs.info();
        occupancy
                .repelling(pod)
                .forEach((term, pods) -> repulsions.add(new TopologyDomains(term.topologyKey(), pods, occupancy)));
        for (PodTerm term : pod.antiAffinity()) {
            repulsions.add(new TopologyDomains(
                    term.topologyKey(), occupancy.pods(other -> occupancy.matches(term, other)), occupancy));
        }
        // The scheduler counts a pod towards affinity only if it matches every term.
        List<PodTerm> affinity = needs.constraints().affinity();
        Predicate<PodInfo> attracts = other -> affinity.stream().allMatch(term -> occupancy.matches(term, other));
        affinity.forEach(
                term -> attractions.add(new TopologyDomains(term.topologyKey(), occupancy.pods(attracts), occupancy)));
        attractsItself = attracts.test(pod);
        needs.constraints()
                .spread()
                .forEach(spread ->
                        spreads.add(new SpreadCheck(spread, needs.constraints().spread(), needs, occupancy)));
        volumes = new VolumeCheck(needs, occupancy);
    }

    /** Whether a node's verdict depends on nothing but that node and its own pods. */
    public static boolean isLocal(PodNeeds needs, NodeOccupancy occupancy) {
        return needs.info().antiAffinity().isEmpty()
                && needs.constraints().affinity().isEmpty()
                && needs.constraints().spread().isEmpty()
                && needs.volumes().isLocal()
                && occupancy.repelling(needs.info()).isEmpty();
    }

    /** What rules the node out, whoever is on it. */
    public Optional<String> mismatch(NodeFacts node) {
        return needs.constraints()
                .untolerated(node)
                .map(taint -> taint.equals(NodeFacts.CORDON) ? "cordoned" : "untolerated taint " + taint.key())
                .or(() -> obstacleAmong(needs.constraints().nodeRules(), node))
                .or(() -> obstacleAmong(needs.volumes().rules(), node))
                .or(() -> volumes.mismatch(node));
    }

    /** What other pods put in the way, leaving out those whose IDs are {@code absent}. */
    public Optional<String> conflict(NodeFacts node, Predicate<String> absent) {
        return conflictApartFromSpread(node, absent)
                .or(() -> keepsSpread(node, absent) ? Optional.empty() : Optional.of("topology spread"));
    }

    /**
     * The pods that kube-scheduler would preempt for the pod once that is pinned here, or empty if preemption would not
     * help. It removes every pod of a lower PriorityClass, and puts back those that still fit: the higher class first,
     * then the earlier start. It preempts nobody for the sake of spread, since the pin hides the other nodes from it.
     *
     * @param precious the IDs that lose a tie, because kube-scheduler may break it either way
     */
    public Optional<List<AssignedPod>> victims(NodeFacts node, Predicate<String> absent, Predicate<String> precious) {
        List<AssignedPod> lower = occupancy.on(node).stream()
                .filter(other -> other.priority() < needs.info().importance().priority() && !absent.test(other.id()))
                .sorted(Comparator.comparingInt(AssignedPod::priority)
                        .reversed()
                        .thenComparingLong(other -> other.info().importance().startEpochSecond())
                        .thenComparing(other -> precious.test(other.id())))
                .toList();
        Set<String> removed = new HashSet<>();
        lower.forEach(other -> removed.add(other.id()));
        Predicate<String> gone = absent.or(removed::contains);
        if (!keepsSpread(node, absent) || conflictApartFromSpread(node, gone).isPresent()) {
            return Optional.empty();
        }
        List<AssignedPod> victims = new ArrayList<>();
        for (AssignedPod other : lower) {
            removed.remove(other.id());
            if (conflictApartFromSpread(node, gone).isPresent()) {
                removed.add(other.id());
                victims.add(other);
            }
        }
        return Optional.of(victims);
    }

    /** Whether the pod's affinity asks for this pod, so that removing it cannot help. */
    public boolean isAttractedTo(String id, NodeFacts node) {
        return attractions.stream().anyMatch(domains -> domains.anyNear(node, other -> !other.equals(id)));
    }

    private static Optional<String> obstacleAmong(List<NodeRule> rules, NodeFacts node) {
        for (NodeRule rule : rules) {
            if (!rule.allows(node)) {
                return Optional.of(rule.obstacle());
            }
        }
        return Optional.empty();
    }

    private Optional<String> conflictApartFromSpread(NodeFacts node, Predicate<String> absent) {
        return occupancy
                .shortage(needs.info().requests(), node, absent)
                .map(resource -> "not enough " + resource)
                .or(() -> takenPort(node, absent).map(port -> "host port " + port.port() + " is taken"))
                .or(() -> neighbours(node, absent));
    }

    private boolean keepsSpread(NodeFacts node, Predicate<String> absent) {
        return spreads.isEmpty() || spreads.stream().allMatch(spread -> spread.allows(node, absent));
    }

    private Optional<PodInfo.HostPort> takenPort(NodeFacts node, Predicate<String> absent) {
        return needs.info().ports().stream()
                .filter(port -> occupancy.on(node).stream()
                        .anyMatch(other -> !absent.test(other.id())
                                && other.info().ports().stream().anyMatch(port::clashes)))
                .findFirst();
    }

    private Optional<String> neighbours(NodeFacts node, Predicate<String> absent) {
        if (repulsions.stream().anyMatch(domains -> domains.anyNear(node, absent))) {
            return Optional.of("pod anti-affinity");
        }
        if (!attractions.isEmpty() && !keepsAffinity(node, absent)) {
            return Optional.of("pod affinity");
        }
        return volumes.conflict(node, absent);
    }

    private boolean keepsAffinity(NodeFacts node, Predicate<String> absent) {
        boolean firstOfItsKind = attractsItself && attractions.stream().allMatch(domains -> domains.isEmpty(absent));
        return attractions.stream()
                .allMatch(domains -> firstOfItsKind ? domains.of(node).isPresent() : domains.anyNear(node, absent));
    }
}
