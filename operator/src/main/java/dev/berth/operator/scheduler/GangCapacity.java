package dev.berth.operator.scheduler;

import dev.berth.operator.placement.GpuInfo;
import dev.berth.operator.placement.GpuRequirement;
import dev.berth.operator.placement.NodeAssigner;
import dev.berth.operator.placement.NodeInfo;
import java.util.ArrayList;
import java.util.Collection;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.function.Predicate;

/** Counts how many of a gang's members the GPUs of some nodes could hold at most, which rules most domains out quickly. */
final class GangCapacity {
    /** For each kind of member: how many there are, and how many of them each node could hold. */
    private record Kind(int members, Map<NodeInfo, Long> copies) {
        long copiesIn(Collection<NodeInfo> nodes) {
            long sum = 0;
            for (NodeInfo node : nodes) {
                sum += copies.getOrDefault(node, 0L);
            }
            return sum;
        }
    }

    private final List<Kind> kinds = new ArrayList<>();

    /**
     * Counts on these nodes.
     *
     * @param members each kind's count, by an assigner for one of that kind
     * @param absent the IDs of the allocations that are taken to have gone
     */
    GangCapacity(Map<NodeAssigner, Integer> members, Collection<NodeInfo> nodes, Predicate<String> absent) {
        members.forEach((assigner, count) -> {
            Map<NodeInfo, Long> copies = new HashMap<>();
            nodes.forEach(node -> copies.put(node, copiesOn(assigner, node, absent)));
            kinds.add(new Kind(count, copies));
        });
    }

    boolean mayHold(Collection<NodeInfo> nodes) {
        return kinds.stream().allMatch(kind -> kind.copiesIn(nodes) >= kind.members);
    }

    boolean isUseful(NodeInfo node) {
        return room(List.of(node)) > 0;
    }

    long members(Collection<NodeInfo> nodes) {
        return kinds.stream()
                .mapToLong(kind -> Math.min(kind.members, kind.copiesIn(nodes)))
                .sum();
    }

    /** A measure of the free room, by which domains are compared. */
    long room(Collection<NodeInfo> nodes) {
        return kinds.stream().mapToLong(kind -> kind.copiesIn(nodes)).sum();
    }

    private static long copiesOn(NodeAssigner assigner, NodeInfo node, Predicate<String> absent) {
        GpuRequirement requirement = assigner.workload().requirement();
        long places = 0;
        int gpus = 0;
        for (GpuInfo gpu : node.gpus()) {
            long copies = gpu.copiesOf(requirement, absent);
            if (copies > 0 && assigner.isOpen(node, gpu)) {
                places += copies;
                gpus++;
            }
        }
        return gpus < requirement.gpus() || assigner.mismatch(node).isPresent() ? 0 : places / requirement.gpus();
    }
}
