package dev.berth.operator.autoscaling;

import dev.berth.operator.placement.ClusterSnapshot;
import dev.berth.operator.placement.Gpu;
import dev.berth.operator.placement.GpuRequirement;
import dev.berth.operator.placement.NodeInfo;
import dev.berth.operator.placement.NodeState;
import dev.berth.operator.placement.filter.Resources;
import java.util.ArrayList;
import java.util.Comparator;
import java.util.HashSet;
import java.util.List;
import java.util.Optional;
import java.util.Set;

/** What is free on a node, or on one that may be bought, while waiting pods are counted onto it. */
final class NodeFreeResources {
    /** One GPU's free memory and its number of pods. */
    private static final class Slot {
        private final Gpu gpu;
        private long freeMiB;
        private long pods;

        private Slot(Gpu gpu, long freeMiB, long pods) {
            this.gpu = gpu;
            this.freeMiB = freeMiB;
            this.pods = pods;
        }
    }

    private final List<Slot> slots;
    private final int maxPodsPerGpu;

    /** Pods with the same host ports, or the same anti-affinity, are taken to need a node each. */
    private final Set<Object> conflicts = new HashSet<>();

    private Resources free;

    private NodeFreeResources(List<Slot> slots, int maxPodsPerGpu, Resources free) {
        this.slots = slots;
        this.maxPodsPerGpu = maxPodsPerGpu;
        this.free = free;
    }

    /** A new node like this one. */
    static NodeFreeResources like(NodeState node) {
        return new NodeFreeResources(
                node.gpus().stream()
                        .map(gpu -> new Slot(withoutOtherProcesses(gpu), gpu.usableMiB(), 0))
                        .toList(),
                node.maxPodsPerGpu(),
                node.facts().allocatable());
    }

    /** What will be free on the node once the pods that are leaving have gone. */
    static NodeFreeResources on(NodeInfo node, ClusterSnapshot snapshot) {
        return new NodeFreeResources(
                node.gpus().stream()
                        .filter(gpu -> gpu.gpu().unavailable().isEmpty())
                        .map(gpu -> new Slot(
                                gpu.gpu(),
                                gpu.freeMiB(snapshot::absentLater),
                                gpu.allocations().stream()
                                        .filter(each -> !snapshot.absentLater(each.id()))
                                        .count()))
                        .toList(),
                node.state().maxPodsPerGpu(),
                snapshot.occupancy().free(node.facts(), snapshot::absentLater));
    }

    /** The GPUs that one more pod of the group would get, the fullest first. Empty if it does not fit. */
    List<Gpu> gpusFor(WaiterGroup group) {
        return slotsFor(group).stream().map(slot -> slot.gpu).toList();
    }

    boolean holds(WaiterGroup group) {
        return !slotsFor(group).isEmpty();
    }

    void add(WaiterGroup group) {
        for (Slot slot : slotsFor(group)) {
            slot.freeMiB -= group.requirement().sizeOn(slot.gpu);
            slot.pods++;
        }
        free = free.minus(group.pod().requests());
        conflicts.addAll(group.pod().ports());
        conflicts.addAll(group.pod().antiAffinity());
    }

    boolean hasFreeMemory() {
        return slots.stream().anyMatch(slot -> slot.freeMiB > 0);
    }

    int gpusInUse() {
        return (int) slots.stream().filter(slot -> slot.pods > 0).count();
    }

    private static Gpu withoutOtherProcesses(Gpu gpu) {
        return new Gpu(
                gpu.index(),
                gpu.uuid(),
                gpu.model(),
                gpu.usableMiB(),
                0,
                "",
                gpu.exclusiveProcess(),
                Optional.empty(),
                gpu.links());
    }

    private List<Slot> slotsFor(WaiterGroup group) {
        GpuRequirement requirement = group.requirement();
        List<Slot> fitting = new ArrayList<>();
        for (Slot slot : slots) {
            if (requirement.sizeOn(slot.gpu) <= slot.freeMiB
                    && slot.pods < (requirement.exclusive() ? 1 : maxPodsPerGpu)
                    && group.accepts(slot.gpu)) {
                fitting.add(slot);
            }
        }
        if (fitting.size() < requirement.gpus()
                || group.pod().requests().shortageIn(free).isPresent()
                || group.pod().ports().stream().anyMatch(conflicts::contains)
                || group.pod().antiAffinity().stream().anyMatch(conflicts::contains)) {
            return List.of();
        }
        fitting.sort(Comparator.comparingLong(slot -> slot.freeMiB));
        return fitting.subList(0, requirement.gpus());
    }
}
