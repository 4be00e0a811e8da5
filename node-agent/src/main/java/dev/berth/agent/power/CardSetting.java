package dev.berth.agent.power;

import dev.berth.agent.gpu.CardRange;
import java.util.Collections;
import java.util.Comparator;
import java.util.List;
import java.util.OptionalInt;

/** Ceilings for a card. One that is empty is left as it was found. */
public record CardSetting(OptionalInt graphicsMHz, OptionalInt memoryMHz, OptionalInt powerLimitW) {
    public static final CardSetting AS_FOUND =
            new CardSetting(OptionalInt.empty(), OptionalInt.empty(), OptionalInt.empty());

    /** Snaps to the card's clock tables and clamps to its limits. A ceiling at the top is no ceiling. */
    static CardSetting of(CardRange range, double graphicsShare, double memoryShare, double powerShare) {
        OptionalInt limitW = OptionalInt.empty();
        if (range.watts().isPresent()) {
            CardRange.Watts watts = range.watts().get();
            int wanted = Math.max(watts.lowest(), (int) Math.round(watts.standard() * powerShare));
            limitW = wanted < watts.standard() ? OptionalInt.of(wanted) : limitW;
        }
        return new CardSetting(snap(range.graphicsMHz(), graphicsShare), snap(range.memoryMHz(), memoryShare), limitW);
    }

    /** The setting that gives each of the two all that it asks. */
    CardSetting higher(CardSetting other) {
        return new CardSetting(
                higher(graphicsMHz, other.graphicsMHz),
                higher(memoryMHz, other.memoryMHz),
                higher(powerLimitW, other.powerLimitW));
    }

    private static OptionalInt higher(OptionalInt one, OptionalInt other) {
        return one.orElse(Integer.MAX_VALUE) >= other.orElse(Integer.MAX_VALUE) ? one : other;
    }

    CardSetting lower(CardSetting other) {
        return new CardSetting(
                lower(graphicsMHz, other.graphicsMHz),
                lower(memoryMHz, other.memoryMHz),
                lower(powerLimitW, other.powerLimitW));
    }

    private static OptionalInt lower(OptionalInt one, OptionalInt other) {
        return one.orElse(Integer.MAX_VALUE) <= other.orElse(Integer.MAX_VALUE) ? one : other;
    }

    private static OptionalInt snap(List<Integer> table, double share) {
        if (table.isEmpty() || share >= 1) {
            return OptionalInt.empty();
        }
        double wanted = table.getLast() * share;
        int nearest = Collections.min(table, Comparator.comparingDouble(mhz -> Math.abs(mhz - wanted)));
        return nearest < table.getLast() ? OptionalInt.of(nearest) : OptionalInt.empty();
    }
}
