package dev.berth.operator.placement.filter;

import java.util.ArrayList;
import java.util.Collections;
import java.util.List;
import java.util.Optional;
import java.util.function.Predicate;
import java.util.stream.Stream;

/** The scheduler's filters for one pod. What needs the whole cluster is worked out once, when this is made. */
public final class NodeFilter {
    private final PodNeeds needs;
    private final Occupancy occupancy;
    private final List<Domains> repulsions = new ArrayList<>();
    private final List<Domains> attractions = new ArrayList<>();
    private final List<SpreadCheck> spreads = new ArrayList<>();
    private final List<AssignedPod> claimUsers;
    private final boolean firstOfItsKind;

    public NodeFilter(PodNeeds needs, Occupancy occupancy) {
        this.needs = needs;
        this.occupancy = occupancy;
        Footprint pod = needs.footprint();
        occupancy
                .repelling(pod)
                .forEach((term, pods) -> repulsions.add(new Domains(term.topologyKey(), pods, occupancy)));
        for (PodTerm term : pod.antiAffinity()) {
            repulsions.add(new Domains(
                    term.topologyKey(), occupancy.pods(other -> occupancy.matches(term, other)), occupancy));
        }
        // The scheduler counts a pod towards affinity only if it matches every term.
        List<PodTerm> affinity = needs.constraints().affinity();
        Predicate<Footprint> attracts = other -> affinity.stream().allMatch(term -> occupancy.matches(term, other));
        affinity.forEach(term -> attractions.add(new Domains(term.topologyKey(), occupancy.pods(attracts), occupancy)));
        firstOfItsKind = attracts.test(pod) && attractions.stream().allMatch(Domains::isEmpty);
        needs.constraints().spread().forEach(spread -> spreads.add(new SpreadCheck(spread, needs, occupancy)));
        claimUsers = needs.soleClaims().isEmpty()
                ? List.of()
                : occupancy.pods(other -> other.namespace().equals(pod.namespace())
                        && !Collections.disjoint(other.claims(), needs.soleClaims()));
    }

    /** Whether a node's verdict depends on nothing but that node and its own pods. */
    public static boolean isLocal(PodNeeds needs, Occupancy occupancy) {
        return needs.footprint().antiAffinity().isEmpty()
                && needs.constraints().affinity().isEmpty()
                && needs.constraints().spread().isEmpty()
                && needs.soleClaims().isEmpty()
                && occupancy.repelling(needs.footprint()).isEmpty();
    }

    /** What rules the node out, whoever is on it. */
    public Optional<String> mismatch(NodeFacts node) {
        return needs.constraints()
                .untolerated(node)
                .map(taint -> taint.equals(NodeFacts.CORDON) ? "cordoned" : "untolerated taint " + taint.key())
                .or(() -> Stream.concat(needs.constraints().nodeRules().stream(), needs.volumeRules().stream())
                        .filter(rule -> !rule.allows(node))
                        .map(NodeRule::obstacle)
                        .findFirst());
    }

    /** What other pods put in the way, leaving out those whose IDs are {@code absent}. */
    public Optional<String> conflict(NodeFacts node, Predicate<String> absent) {
        return occupancy
                .shortage(needs.footprint().requests(), node, absent)
                .map(resource -> "not enough " + resource)
                .or(() -> takenPort(node, absent).map(port -> "host port " + port.port() + " is taken"))
                .or(() -> neighbours(node, absent));
    }

    /** Whether the pod's affinity asks for this pod, so that removing it cannot help. */
    public boolean isAttractedTo(String id, NodeFacts node) {
        return attractions.stream().anyMatch(domains -> domains.anyNear(node, other -> !other.equals(id)));
    }

    private Optional<Footprint.HostPort> takenPort(NodeFacts node, Predicate<String> absent) {
        return needs.footprint().ports().stream()
                .filter(port -> occupancy.on(node).stream()
                        .anyMatch(other -> !absent.test(other.id())
                                && other.footprint().ports().stream().anyMatch(port::clashes)))
                .findFirst();
    }

    private Optional<String> neighbours(NodeFacts node, Predicate<String> absent) {
        if (repulsions.stream().anyMatch(domains -> domains.anyNear(node, absent))) {
            return Optional.of("pod anti-affinity");
        }
        if (!attractions.stream()
                .allMatch(domains -> firstOfItsKind ? domains.of(node).isPresent() : domains.anyNear(node, absent))) {
            return Optional.of("pod affinity");
        }
        if (!spreads.stream().allMatch(spread -> spread.allows(node, absent))) {
            return Optional.of("topology spread");
        }
        if (!claimUsers.stream().allMatch(user -> absent.test(user.id()))) {
            return Optional.of("a ReadWriteOncePod volume is in use");
        }
        return Optional.empty();
    }
}
