package dev.berth.operator.placement;

import dev.berth.operator.placement.filter.Resources;
import java.util.ArrayList;
import java.util.Comparator;
import java.util.List;
import java.util.function.Predicate;

/** What is free on a node. Nodes with equal free capacity are equally good, which spares most of the scoring. */
record FreeCapacity(List<Slot> slots, long milliCpu, long milliBytes) {
    /**
     * A GPU that can take another pod.
     *
     * @param restMiB what other processes leave of the usable memory
     * @param lastPlace one more pod is all that it may take
     */
    record Slot(String model, long usableMiB, long restMiB, long freeMiB, boolean empty, boolean lastPlace) {
        double share() {
            return (double) freeMiB / restMiB;
        }

        long sizeOf(GpuRequirement requirement) {
            return requirement.sizeOn(usableMiB, restMiB);
        }

        /** Whether the memory is enough, whatever the GPU's model. */
        boolean fits(GpuRequirement requirement) {
            return sizeOf(requirement) <= freeMiB && (empty || !requirement.exclusive());
        }
    }

    static FreeCapacity of(NodeInfo node, Resources free, Predicate<String> absent) {
        List<Slot> slots = new ArrayList<>();
        node.gpus().forEach(gpu -> gpu.slot(absent).ifPresent(slots::add));
        slots.sort(Comparator.comparingLong(Slot::freeMiB));
        return new FreeCapacity(slots, free.amount("cpu"), free.amount("memory"));
    }

    /** Whether it has the memory, GPUs and CPU for the shape, whatever the GPUs' model. */
    boolean mayHold(RequestShape shape) {
        return shape.milliCpu() <= Math.max(0, milliCpu)
                && shape.milliBytes() <= Math.max(0, milliBytes)
                && hasGpusFor(shape.requirement());
    }

    boolean hasGpusFor(GpuRequirement requirement) {
        int lacking = requirement.gpus();
        for (int i = slots.size() - 1; i >= 0 && lacking > 0; i--) {
            lacking -= slots.get(i).fits(requirement) ? 1 : 0;
        }
        return lacking == 0;
    }

    /** What is left once the request has these slots. */
    FreeCapacity after(RequestShape shape, List<Slot> taken) {
        List<Slot> left = new ArrayList<>(slots);
        for (Slot slot : taken) {
            int index = left.indexOf(slot);
            long free = slot.freeMiB - slot.sizeOf(shape.requirement());
            if (free > 0 && !slot.lastPlace) {
                left.set(index, new Slot(slot.model, slot.usableMiB, slot.restMiB, free, false, false));
            } else {
                left.remove(index);
            }
        }
        return new FreeCapacity(left, milliCpu - shape.milliCpu(), milliBytes - shape.milliBytes());
    }

    /** The free memory, as a number of GPUs. */
    double gpus() {
        double gpus = 0;
        for (Slot slot : slots) {
            gpus += slot.share();
        }
        return gpus;
    }
}
