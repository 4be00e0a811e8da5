package dev.berth.operator.planning;

import java.util.ArrayList;
import java.util.List;
import java.util.Optional;
import java.util.function.Predicate;

/** A card, as a plan fills it. */
final class CardState {
    private final Card card;
    private final int maxPods;
    private final List<Holder> holders = new ArrayList<>();

    CardState(Card card, int maxPods) {
        this.card = card;
        this.maxPods = maxPods;
    }

    Card card() {
        return card;
    }

    int maxPods() {
        return maxPods;
    }

    List<Holder> holders() {
        return holders;
    }

    /** The free memory, if the holders whose IDs are {@code absent} were not there. */
    long freeMiB(Predicate<String> absent) {
        long free = card.usableMiB() - card.otherMiB();
        for (Holder holder : holders) {
            free -= absent.test(holder.id()) ? 0 : holder.on(card);
        }
        return free;
    }

    int pods(Predicate<String> absent) {
        int pods = 0;
        for (Holder holder : holders) {
            pods += absent.test(holder.id()) ? 0 : 1;
        }
        return pods;
    }

    boolean fits(Demand demand, Predicate<String> absent) {
        int pods = 0;
        for (Holder holder : holders) {
            if (!absent.test(holder.id())) {
                if (holder.exclusive() || demand.exclusive()) {
                    return false;
                }
                pods++;
            }
        }
        return pods < maxPods && demand.sizeOn(card) <= freeMiB(absent);
    }

    /** Empty if it can take no more pods. */
    Optional<Room.Slot> slot(Predicate<String> absent) {
        int pods = pods(absent);
        long free = freeMiB(absent);
        return free > 0 && pods < maxPods && card.unavailable().isEmpty()
                ? Optional.of(new Room.Slot(
                        card.model(),
                        card.usableMiB(),
                        card.usableMiB() - card.otherMiB(),
                        free,
                        pods == 0,
                        pods + 1 == maxPods))
                : Optional.empty();
    }
}
