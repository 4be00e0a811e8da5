package dev.berth.operator.placement;

import static java.util.Objects.requireNonNull;

import java.util.ArrayList;
import java.util.Comparator;
import java.util.List;
import java.util.function.ToLongFunction;

/** Chooses GPUs on a node, and puts a cost on the choice that can be compared between nodes. */
public record GpuPacker(PlacementPolicy placement, FragmentationScore fragmentation, GpuPacker.Scale scale) {
    /** The cost of one choice of GPUs. A lower cost is better. */
    public record Cost(long stranded, double nodeLeft, long gpusLeftMiB) implements Comparable<Cost> {
        @Override
        public int compareTo(Cost other) {
            if (stranded != other.stranded) {
                return Long.compare(stranded, other.stranded);
            }
            return nodeLeft == other.nodeLeft
                    ? Long.compare(gpusLeftMiB, other.gpusLeftMiB)
                    : Double.compare(nodeLeft, other.nodeLeft);
        }
    }

    record Choice(List<FreeCapacity.Slot> slots, Cost cost) {}

    /** The largest node's GPUs and CPU, against which what a node has left is measured. */
    record Scale(int gpus, long milliCpu) {
        static Scale of(List<NodeState> nodes) {
            return new Scale(
                    nodes.stream().mapToInt(node -> node.gpus().size()).reduce(1, Math::max),
                    nodes.stream()
                            .mapToLong(node -> node.facts().allocatable().amount("cpu"))
                            .reduce(1, Math::max));
        }
    }

    /** Stranded GPU is compared in millionths of a GPU, so that rounding errors do not break ties. */
    private static final double PRECISION = 1e6;

    double stranded(FreeCapacity capacity) {
        return weighs() ? fragmentation.in(capacity) : 0;
    }

    /** {@code fitting} has at least as many slots as are asked for; {@code before} is the node's fragmentation now. */
    Choice choose(RequestShape shape, FreeCapacity capacity, double before, List<FreeCapacity.Slot> fitting) {
        GpuRequirement requirement = shape.requirement();
        long sign = placement == PlacementPolicy.SPREAD ? -1 : 1;
        ToLongFunction<FreeCapacity.Slot> left = slot -> sign * (slot.freeMiB() - slot.sizeOf(requirement));
        List<FreeCapacity.Slot> ordered = new ArrayList<>(fitting);
        ordered.sort(Comparator.comparingLong(left).thenComparingLong(FreeCapacity.Slot::usableMiB));
        // For one GPU, each is tried. For several, the fullest will do: they are nearly always whole GPUs.
        int options = weighs() && requirement.gpus() == 1 ? ordered.size() : 1;
        Choice best = null;
        for (int first = 0; first < options; first++) {
            if (first == 0 || !ordered.get(first).equals(ordered.get(first - 1))) {
                List<FreeCapacity.Slot> slots = ordered.subList(first, first + requirement.gpus());
                FreeCapacity after = capacity.after(shape, slots);
                long leftMiB = 0;
                for (FreeCapacity.Slot slot : slots) {
                    leftMiB += left.applyAsLong(slot);
                }
                Cost cost = new Cost(
                        Math.round((stranded(after) - before) * PRECISION),
                        sign * (after.gpus() / scale.gpus + (double) after.milliCpu() / scale.milliCpu),
                        leftMiB);
                if (best == null || cost.compareTo(best.cost) < 0) {
                    best = new Choice(slots, cost);
                }
            }
        }
        return requireNonNull(best);
    }

    private boolean weighs() {
        return placement == PlacementPolicy.FRAGMENTATION_AWARE;
    }
}
