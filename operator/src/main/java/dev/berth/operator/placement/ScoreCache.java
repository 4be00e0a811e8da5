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
 * What each kind of request would cost in each room, if nothing but VRAM, CPU and memory stood in its way. A search
 * passes over the nodes that could not beat its best spot even then. Most nodes stay unchanged for many cycles.
 */
final class ScoreCache {
    /** Costs are kept for so many kinds of request at a time. */
    private static final int KINDS_KEPT = 1024;

    private static final Packer.Cost NO_FIT = new Packer.Cost(Long.MAX_VALUE, 0, 0);

    /** A room, shared by all the nodes that have it, with what has been worked out about it. */
    static final class Entry {
        private final FreeCapacity room;
        private Packer.@Nullable Cost[] costs = {};
        private double stranded;
        private int era = -1;

        private Entry(FreeCapacity room) {
            this.room = room;
        }

        FreeCapacity free() {
            return room;
        }
    }

    /** One request's view. It holds until the next is taken. */
    final class View {
        private final RequestShape shape;
        private final Set<String> models;
        private final int kind;
        private final Packer packer;

        private View(RequestShape shape, Set<String> models, int kind, Packer packer) {
            this.models = models;
            this.shape = shape;
            this.kind = kind;
            this.packer = packer;
        }

        /** Whether the room may hold a spot that is better than this one, or any if there is none yet. */
        boolean mayBeat(Entry known, @Nullable Assignment best) {
            return leastCost(known).compareTo(best == null ? NO_FIT : best.cost()) < 0;
        }

        Packer.Choice choose(FreeCapacity room, List<FreeCapacity.Slot> fitting) {
            return packer.choose(shape, room, packer.stranded(room), fitting);
        }

        private Packer.Cost leastCost(Entry known) {
            if (known.era != era) {
                known.era = era;
                known.costs = new Packer.Cost[0];
                known.stranded = packer.stranded(known.room);
            }
            if (kind >= known.costs.length) {
                known.costs = Arrays.copyOf(known.costs, kinds.size());
            }
            Packer.Cost cost = known.costs[kind];
            if (cost == null) {
                cost = workOut(known);
                known.costs[kind] = cost;
            }
            return cost;
        }

        private Packer.Cost workOut(Entry known) {
            FreeCapacity room = known.room;
            if (shape.milliCpu() > Math.max(0, room.milliCpu())
                    || shape.milliBytes() > Math.max(0, room.milliBytes())) {
                return NO_FIT;
            }
            List<FreeCapacity.Slot> fitting = new ArrayList<>(room.slots());
            fitting.removeIf(slot -> !slot.fits(shape.requirement()) || !models.contains(slot.model()));
            return fitting.size() < shape.requirement().gpus()
                    ? NO_FIT
                    : packer.choose(shape, room, known.stranded, fitting).cost();
        }
    }

    private final Map<RequestShape, Integer> kinds = new HashMap<>();
    private final Map<FreeCapacity, Entry> entries = new HashMap<>();
    private @Nullable Packer lastPacker;
    private int era;

    /** Nodes with equal free capacity share an entry. Each node keeps its own, so the index can be dropped at any time. */
    Entry entryFor(FreeCapacity room, int nodes) {
        if (entries.size() > 4 * nodes + KINDS_KEPT) {
            entries.clear();
        }
        return entries.computeIfAbsent(room, Entry::new);
    }

    /** {@code models} are those of the cluster's that the request accepts. */
    View of(RequestShape shape, Set<String> models, Packer packer) {
        if (!packer.equals(lastPacker) || (kinds.size() == KINDS_KEPT && !kinds.containsKey(shape))) {
            lastPacker = packer;
            kinds.clear();
            era++;
        }
        kinds.putIfAbsent(shape, kinds.size());
        return new View(shape, models, requireNonNull(kinds.get(shape)), packer);
    }
}
