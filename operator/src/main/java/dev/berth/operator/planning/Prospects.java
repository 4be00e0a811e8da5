package dev.berth.operator.planning;

import static java.util.Objects.requireNonNull;
import static java.util.Objects.requireNonNullElseGet;

import java.util.ArrayList;
import java.util.Arrays;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.Set;
import org.jspecify.annotations.Nullable;

/**
 * What each kind of request would cost in each room, if nothing but VRAM, CPU and memory stood in its way. A search
 * passes over the nodes that could not beat its best spot even then. Most rooms outlast many plans, and so does this.
 */
final class Prospects {
    /** Costs are kept for so many kinds of request at a time. */
    private static final int KINDS_KEPT = 256;

    private static final Packer.Cost NO_FIT = new Packer.Cost(Long.MAX_VALUE, 0, 0);

    /** A room, shared by all the nodes that have it, with what has been worked out about it. */
    static final class Known {
        private final Room room;
        private Packer.@Nullable Cost[] costs = {};
        private double stranded;
        private int era = -1;

        private Known(Room room) {
            this.room = room;
        }
    }

    /** One request's view. It holds until the next is taken. */
    final class View {
        private final Ask ask;
        private final Set<String> models;
        private final int kind;
        private final Packer packer;

        private View(Ask ask, Set<String> models, int kind, Packer packer) {
            this.models = models;
            this.ask = ask;
            this.kind = kind;
            this.packer = packer;
        }

        /** Whether the room may hold a spot that is better than this one, or any if there is none yet. */
        boolean mayBeat(Known known, @Nullable Spot best) {
            return leastCost(known).compareTo(best == null ? NO_FIT : best.cost()) < 0;
        }

        Packer.Choice choose(Room room, List<Room.Slot> fitting) {
            return packer.choose(ask, room, packer.stranded(room), fitting);
        }

        private Packer.Cost leastCost(Known known) {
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

        private Packer.Cost workOut(Known known) {
            Room room = known.room;
            if (ask.milliCpu() > Math.max(0, room.milliCpu()) || ask.milliBytes() > Math.max(0, room.milliBytes())) {
                return NO_FIT;
            }
            List<Room.Slot> fitting = new ArrayList<>(room.slots());
            fitting.removeIf(slot -> !slot.fits(ask.demand()) || !models.contains(slot.model()));
            return fitting.size() < ask.demand().gpus()
                    ? NO_FIT
                    : packer.choose(ask, room, known.stranded, fitting).cost();
        }
    }

    private final Map<Ask, Integer> kinds = new HashMap<>();
    private Map<Room, Known> rooms = new HashMap<>();
    private Map<Room, Known> roomsBefore = Map.of();
    private @Nullable Packer lastPacker;
    private int era;

    /** Forgets the rooms that no node has had since the last call. */
    void age() {
        roomsBefore = rooms;
        rooms = new HashMap<>();
    }

    Known know(Room room) {
        return rooms.computeIfAbsent(room, _ -> requireNonNullElseGet(roomsBefore.get(room), () -> new Known(room)));
    }

    /** {@code models} are those of the cluster's that the request accepts. */
    View of(Ask ask, Set<String> models, Packer packer) {
        if (!packer.equals(lastPacker) || (kinds.size() == KINDS_KEPT && !kinds.containsKey(ask))) {
            lastPacker = packer;
            kinds.clear();
            era++;
        }
        kinds.putIfAbsent(ask, kinds.size());
        return new View(ask, models, requireNonNull(kinds.get(ask)), packer);
    }
}
