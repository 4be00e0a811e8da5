package dev.berth.operator.scheduler;

import dev.berth.operator.placement.Assignment;
import dev.berth.operator.placement.NodeAssigner;
import dev.berth.operator.placement.NodeInfo;
import java.util.Comparator;
import java.util.List;
import java.util.Optional;
import java.util.PriorityQueue;
import java.util.Queue;
import java.util.function.Consumer;
import org.jspecify.annotations.Nullable;

/**
 * Finds victims for one member of a gang after another. It ranks the nodes once for all members of the same shape, and
 * checks only the best one again, so a large gang does not search every node for every member.
 */
final class GangVictimSearch {
    private record Candidate(NodeInfo node, VictimCost cost) {}

    private final List<NodeInfo> nodes;
    private final Queue<Candidate> ranked = new PriorityQueue<>(Comparator.comparing(Candidate::cost)
            .thenComparing(candidate -> candidate.node().name()));
    private @Nullable Object rankedFor;
    private @Nullable NodeInfo lastUsed;

    GangVictimSearch(List<NodeInfo> nodes) {
        this.nodes = nodes;
    }

    Optional<Assignment> next(NodeAssigner member) {
        Preemptor preemptor = new Preemptor(member, member.snapshot()::mayEvict);
        Consumer<NodeInfo> rank = node -> preemptor
                .cheapest(List.of(node))
                .ifPresent(
                        found -> ranked.add(new Candidate(node, VictimCost.of(found.victims(), member.victimRules()))));
        Object kind = List.of(
                member.workload().requirement(),
                member.snapshot().occupancy().signature(member.workload().needs()));
        if (!kind.equals(rankedFor)) {
            rankedFor = kind;
            ranked.clear();
            nodes.forEach(rank);
        } else if (lastUsed != null) {
            rank.accept(lastUsed);
        }
        while (!ranked.isEmpty()) {
            lastUsed = ranked.remove().node();
            Optional<Assignment> found = preemptor.cheapest(List.of(lastUsed));
            if (found.isPresent()) {
                return found;
            }
        }
        return Optional.empty();
    }
}
