package dev.berth.operator.planning;

import static java.util.Objects.requireNonNull;

import java.util.ArrayList;
import java.util.Comparator;
import java.util.List;
import java.util.function.ToLongFunction;

/** Chooses cards on a node, and puts a cost on the choice that can be compared between nodes. */
record Packer(Placement placement, Stranding stranding, Packer.Scale scale) {
    /** Lower is better. */
    record Cost(long stranded, double nodeLeft, long cardsLeftMiB) implements Comparable<Cost> {
        @Override
        public int compareTo(Cost other) {
            if (stranded != other.stranded) {
                return Long.compare(stranded, other.stranded);
            }
            return nodeLeft == other.nodeLeft
                    ? Long.compare(cardsLeftMiB, other.cardsLeftMiB)
                    : Double.compare(nodeLeft, other.nodeLeft);
        }
    }

    record Choice(List<Room.Slot> slots, Cost cost) {}

    /** The largest node's GPUs and CPU, against which what a node has left is measured. */
    record Scale(int cards, long milliCpu) {
        static Scale of(List<Host> hosts) {
            return new Scale(
                    hosts.stream().mapToInt(host -> host.cards().size()).reduce(1, Math::max),
                    hosts.stream()
                            .mapToLong(host -> host.node().allocatable().amount("cpu"))
                            .reduce(1, Math::max));
        }
    }

    /** Stranded GPU is compared in millionths of a card, so that rounding errors do not break ties. */
    private static final double PRECISION = 1e6;

    double stranded(Room room) {
        return weighs() ? stranding.in(room) : 0;
    }

    /** {@code fitting} has at least as many slots as are asked for; {@code before} is what the room strands as it is. */
    Choice choose(Ask ask, Room room, double before, List<Room.Slot> fitting) {
        Demand demand = ask.demand();
        long sign = placement == Placement.SPREAD ? -1 : 1;
        ToLongFunction<Room.Slot> left = slot -> sign * (slot.freeMiB() - slot.sizeOf(demand));
        List<Room.Slot> ordered = new ArrayList<>(fitting);
        ordered.sort(Comparator.comparingLong(left).thenComparingLong(Room.Slot::usableMiB));
        // For one card, each is tried. For several, the fullest will do: they are nearly always whole cards.
        int options = weighs() && demand.gpus() == 1 ? ordered.size() : 1;
        Choice best = null;
        for (int first = 0; first < options; first++) {
            if (first == 0 || !ordered.get(first).equals(ordered.get(first - 1))) {
                List<Room.Slot> slots = ordered.subList(first, first + demand.gpus());
                Room after = room.after(ask, slots);
                long leftMiB = 0;
                for (Room.Slot slot : slots) {
                    leftMiB += left.applyAsLong(slot);
                }
                Cost cost = new Cost(
                        Math.round((stranded(after) - before) * PRECISION),
                        sign * (after.cards() / scale.cards + (double) after.milliCpu() / scale.milliCpu),
                        leftMiB);
                if (best == null || cost.compareTo(best.cost) < 0) {
                    best = new Choice(slots, cost);
                }
            }
        }
        return requireNonNull(best);
    }

    private boolean weighs() {
        return placement == Placement.FRAGMENTATION_AWARE;
    }
}
