package dev.berth.operator.placement;

import dev.berth.operator.placement.filter.NodeOccupancy;
import java.util.ArrayList;
import java.util.Comparator;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import java.util.Set;

/**
 * The pods that a gang still lacks, which start together or not at all.
 *
 * @param members the largest come first, since they are the hardest to place
 * @param topology a node label of which all the gang's pods must get one value
 * @param nodes the nodes of its members that have their grants already
 */
public record PendingGang(List<PendingWorkload> members, Optional<String> topology, Set<String> nodes) {
    /** Sizes in MiB and in percent are compared as on a GPU of this size. */
    private static final long TYPICAL_MIB = 80 * 1024;

    public PendingGang {
        members = members.stream()
                .sorted(Comparator.comparingLong(member -> -member.requirement().gpus()
                        * member.requirement().vram().on(TYPICAL_MIB)))
                .toList();
    }

    /** The members, in lists of those that fit the same places. */
    public Map<Object, List<PendingWorkload>> byKind(NodeOccupancy occupancy) {
        Map<Object, List<PendingWorkload>> kinds = new LinkedHashMap<>();
        members.forEach(member -> kinds.computeIfAbsent(
                        List.of(member.requirement(), member.avoided(), occupancy.signature(member.needs())),
                        _ -> new ArrayList<>())
                .add(member));
        return kinds;
    }
}
