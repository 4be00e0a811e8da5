package dev.berth.operator.autoscaling;

import dev.berth.api.PodRef;
import dev.berth.operator.placement.NodeState;
import dev.berth.operator.placement.filter.Resources;
import dev.berth.request.Vram;
import java.util.ArrayList;
import java.util.List;
import java.util.Optional;
import java.util.stream.Stream;

/** One node to ask for, with the waiting pods that are counted onto it. */
final class NodeRequest {
    record Waiter(PodRef pod, WaiterGroup group) {}

    private final NodeRequirements requirements;

    /** Empty if no such node has been seen. It then stands for any number of pods, and shows how many fit when it comes. */
    private final Optional<NodeFreeResources> room;

    private final List<Waiter> waiters = new ArrayList<>();

    NodeRequest(NodeRequirements requirements, Optional<NodeState> example) {
        this.requirements = requirements;
        this.room = example.map(NodeFreeResources::like);
    }

    NodeRequirements requirements() {
        return requirements;
    }

    List<Waiter> waiters() {
        return waiters;
    }

    boolean holds(WaiterGroup group, boolean hasExample) {
        return room.map(known -> known.holds(group)).orElse(!hasExample);
    }

    void add(Waiter waiter) {
        room.ifPresent(known -> known.add(waiter.group));
        waiters.add(waiter);
    }

    /** The largest request of any one pod. Their sum might fit no node beside its DaemonSets, and would then buy none. */
    Resources resources() {
        return groups().map(group -> group.pod().requests()).reduce(Resources.NONE, Resources::max);
    }

    int gpus() {
        return groups().mapToInt(group -> group.requirement().gpus())
                .reduce(room.map(NodeFreeResources::gpusInUse).orElse(1), Math::max);
    }

    /** The largest size that a pod states, or 0. */
    long gpuMiB() {
        return groups().mapToLong(group -> group.requirement().vram() instanceof Vram.Size size ? size.mib() : 0)
                .reduce(0, Math::max);
    }

    private Stream<WaiterGroup> groups() {
        return waiters.stream().map(Waiter::group).distinct();
    }
}
