package dev.berth.operator.planning;

import dev.berth.operator.fit.Resources;
import java.util.ArrayList;
import java.util.Comparator;
import java.util.List;
import java.util.function.Predicate;

/** What is free on a node. Nodes with equal rooms are equally good, which spares most of the scoring. */
record Room(List<Slot> slots, long milliCpu, long milliBytes) {
    /**
     * A card that can take another pod.
     *
     * @param restMiB what other processes leave of the usable memory
     * @param lastPlace one more pod is all that it may take
     */
    record Slot(String model, long usableMiB, long restMiB, long freeMiB, boolean empty, boolean lastPlace) {
        double share() {
            return (double) freeMiB / restMiB;
        }

        long sizeOf(Demand demand) {
            return demand.sizeOn(usableMiB, restMiB);
        }

        /** Whatever the model. */
        boolean fits(Demand demand) {
            return sizeOf(demand) <= freeMiB && (empty || !demand.exclusive());
        }
    }

    static Room of(HostState host, Resources free, Predicate<String> absent) {
        List<Slot> slots = new ArrayList<>();
        host.cards().forEach(card -> card.slot(absent).ifPresent(slots::add));
        slots.sort(Comparator.comparingLong(Slot::freeMiB));
        return new Room(slots, free.amount("cpu"), free.amount("memory"));
    }

    /** What is left once the ask has these slots. */
    Room after(Ask ask, List<Slot> taken) {
        List<Slot> left = new ArrayList<>(slots);
        for (Slot slot : taken) {
            int index = left.indexOf(slot);
            long free = slot.freeMiB - slot.sizeOf(ask.demand());
            if (free > 0 && !slot.lastPlace) {
                left.set(index, new Slot(slot.model, slot.usableMiB, slot.restMiB, free, false, false));
            } else {
                left.remove(index);
            }
        }
        return new Room(left, milliCpu - ask.milliCpu(), milliBytes - ask.milliBytes());
    }

    /** Free GPU, in cards. */
    double cards() {
        double cards = 0;
        for (Slot slot : slots) {
            cards += slot.share();
        }
        return cards;
    }
}
