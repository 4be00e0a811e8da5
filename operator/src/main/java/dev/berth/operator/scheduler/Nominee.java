package dev.berth.operator.scheduler;

import dev.berth.api.GpuShare;
import dev.berth.api.Nomination;
import dev.berth.api.PodNaming;
import dev.berth.api.PodRef;
import dev.berth.operator.placement.Allocation;
import dev.berth.operator.placement.ClusterSnapshot;
import dev.berth.operator.placement.NodeAssigner;
import dev.berth.operator.placement.NodeInfo;
import dev.berth.operator.placement.PendingWorkload;
import dev.berth.operator.placement.PlacementPolicy;
import dev.berth.operator.queue.WaitReason;
import dev.berth.operator.queue.WaitStatus;
import java.util.Comparator;
import java.util.List;
import java.util.Map;
import java.util.Set;
import java.util.stream.Collectors;
import java.util.stream.IntStream;

/**
 * A workload for which memory is being cleared. The memory is free once the victims have gone, together with the pods
 * that are leaving anyway.
 *
 * @param places one for each of the workload's members, in their order
 */
public record Nominee(PendingWorkload workload, List<Place> places, List<Victim> victims) {
    public record Place(String node, List<GpuShare> gpus) {}

    public record Victim(String grantId, PodRef pod) {}

    static Nominee of(PendingWorkload workload, List<Place> places, List<Allocation> victims) {
        return new Nominee(
                workload,
                places,
                victims.stream()
                        .sorted(Comparator.comparing(Allocation::id))
                        .map(victim -> new Victim(victim.id(), victim.pod()))
                        .toList());
    }

    static Nominee of(PendingWorkload workload, Plan plan) {
        return of(
                workload,
                plan.assignments().stream()
                        .map(each -> new Place(each.node().name(), each.gpus()))
                        .toList(),
                plan.victims());
    }

    /** What the GpuNodes store of it, each with the name of its node. The first one lists the victims. */
    public List<Map.Entry<String, Nomination>> toNominations() {
        List<String> victimIds = victims.stream().map(Victim::grantId).toList();
        return IntStream.range(0, places.size())
                .mapToObj(i -> Map.entry(
                        places.get(i).node,
                        new Nomination(workload.key(), places.get(i).gpus, i == 0 ? victimIds : List.of())))
                .toList();
    }

    /** Returns the host memory that its pods on this node request. */
    public long memoryMiBOn(String node) {
        List<PendingWorkload> members = workload.members();
        return IntStream.range(0, Math.min(members.size(), places.size()))
                .filter(i -> places.get(i).node.equals(node))
                .mapToLong(i ->
                        Math.ceilDiv(members.get(i).needs().info().requests().amount("memory"), 1000L << 20))
                .sum();
    }

    /** Whether it fits although the victims that can be frozen stay on their nodes. The snapshot must have its nomination. */
    public boolean fitsBesideFrozenVictims(ClusterSnapshot snapshot, PlacementPolicy placement) {
        Set<String> staying = victims.stream()
                .map(Victim::grantId)
                .filter(id -> snapshot.allocations()
                        .get(id)
                        .filter(entry -> entry.allocation().freezes())
                        .isPresent())
                .collect(Collectors.toSet());
        List<PendingWorkload> members = workload.members();
        return IntStream.range(0, Math.min(members.size(), places.size()))
                .allMatch(i -> snapshot.node(places.get(i).node)
                        .flatMap(node -> new NodeAssigner(members.get(i), snapshot, placement)
                                .conflict(
                                        node,
                                        id -> id.equals(members.get(i).key())
                                                || (snapshot.absentLater(id) && !staying.contains(id))))
                        .isEmpty());
    }

    /** Its nodes that are still in the snapshot. */
    List<NodeInfo> nodesIn(ClusterSnapshot snapshot) {
        return places.stream()
                .map(Place::node)
                .distinct()
                .sorted()
                .flatMap(name -> snapshot.node(name).stream())
                .toList();
    }

    WaitStatus reason() {
        long nodes = places.stream().map(Place::node).distinct().count();
        String where = nodes == 1 ? places.getFirst().node : nodes + " nodes";
        return victims.isEmpty()
                ? new WaitStatus(
                        WaitReason.WaitingForRelease,
                        "Memory on " + where
                                + " is kept for it, and is free once the pods that are ending have left the GPU.")
                : new WaitStatus(
                        WaitReason.Preempting,
                        "Waits for "
                                + PodNaming.namesFor(
                                        workload.pod().namespace(),
                                        victims.stream().map(Victim::pod).toList())
                                + " to give up GPU memory on " + where + ".");
    }
}
