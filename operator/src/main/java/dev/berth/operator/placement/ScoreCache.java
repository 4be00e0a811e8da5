package dev.berth.operator.placement;

import static java.util.Objects.requireNonNull;

import java.util.ArrayList;
import java.util.Arrays;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.Set;
import org.jspecify.annotations.Nullable;

/**
 * Caches what each shape of request would cost on a node, if nothing but VRAM, CPU and memory stood in its way. A search
 * skips the nodes that could not beat its best assignment even then.
 */
final class ScoreCache {
    /** Costs are kept for so many kinds of request at a time. */
    private static final int KINDS_KEPT = 1024;

    private static final GpuPacker.Cost NO_FIT = new GpuPacker.Cost(Long.MAX_VALUE, 0, 0);

    /** The costs for one free capacity, shared by all the nodes that have it. */
    static final class Entry {
        private final FreeCapacity capacity;
        private GpuPacker.@Nullable Cost[] costs = {};
        private double stranded;
        private int era = -1;

        private Entry(FreeCapacity capacity) {
            this.capacity = capacity;
        }

        FreeCapacity free() {
            return capacity;
        }
    }

    /** One request's view. It holds until the next is taken. */
    final class View {
        private final RequestShape shape;
        private final Set<String> models;
        private final int kind;
        private final GpuPacker packer;

        private View(RequestShape shape, Set<String> models, int kind, GpuPacker packer) {
            this.models = models;
            this.shape = shape;
            this.kind = kind;
            this.packer = packer;
        }

        /** Whether the node may offer a better assignment than this one, or any if there is none yet. */
        boolean mayBeat(Entry known, @Nullable Assignment best) {
            return leastCost(known).compareTo(best == null ? NO_FIT : best.cost()) < 0;
        }

        GpuPacker.Choice choose(FreeCapacity capacity, List<FreeCapacity.Slot> fitting) {
            return packer.choose(shape, capacity, packer.stranded(capacity), fitting);
        }

        private GpuPacker.Cost leastCost(Entry known) {
            if (known.era != era) {
                known.era = era;
                known.costs = new GpuPacker.Cost[0];
                known.stranded = packer.stranded(known.capacity);
            }
            if (kind >= known.costs.length) {
                known.costs = Arrays.copyOf(known.costs, kinds.size());
            }
            GpuPacker.Cost cost = known.costs[kind];
            if (cost == null) {
                cost = workOut(known);
                known.costs[kind] = cost;
            }
            return cost;
        }

        private GpuPacker.Cost workOut(Entry known) {
            FreeCapacity capacity = known.capacity;
            if (shape.milliCpu() > Math.max(0, capacity.milliCpu())
                    || shape.milliBytes() > Math.max(0, capacity.milliBytes())) {
                return NO_FIT;
            }
            List<FreeCapacity.Slot> fitting = new ArrayList<>(capacity.slots());
            fitting.removeIf(slot -> !slot.fits(shape.requirement()) || !models.contains(slot.model()));
            return fitting.size() < shape.requirement().gpus()
                    ? NO_FIT
                    : packer.choose(shape, capacity, known.stranded, fitting).cost();
        }
    }

    private final Map<RequestShape, Integer> kinds = new HashMap<>();
    private final Map<FreeCapacity, Entry> entries = new HashMap<>();
    private @Nullable GpuPacker lastPacker;
    private int era;

    /** Nodes with equal free capacity share an entry. Each node keeps its own, so the index can be dropped at any time. */
    Entry entryFor(FreeCapacity capacity, int nodes) {
        if (entries.size() > 4 * nodes + KINDS_KEPT) {
            entries.clear();
        }
        return entries.computeIfAbsent(capacity, Entry::new);
    }

    /** {@code models} are those of the cluster's that the request accepts. */
    View of(RequestShape shape, Set<String> models, GpuPacker packer) {
        if (!packer.equals(lastPacker) || (kinds.size() == KINDS_KEPT && !kinds.containsKey(shape))) {
            lastPacker = packer;
            kinds.clear();
            era++;
        }
        kinds.putIfAbsent(shape, kinds.size());
        return new View(shape, models, requireNonNull(kinds.get(shape)), packer);
    }
}
