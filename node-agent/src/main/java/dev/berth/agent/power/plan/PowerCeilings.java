package dev.berth.agent.power.plan;

import dev.berth.agent.gpu.SettingRange;
import java.util.Collections;
import java.util.Comparator;
import java.util.List;
import java.util.OptionalInt;

/** The ceilings on a GPU's clocks and power. An empty ceiling leaves that setting as it was found. */
public record PowerCeilings(OptionalInt graphicsMHz, OptionalInt memoryMHz, OptionalInt powerLimitW) {
    public static final PowerCeilings AS_FOUND =
            new PowerCeilings(OptionalInt.empty(), OptionalInt.empty(), OptionalInt.empty());

    /**
     * Turns fractions into the nearest supported clocks and a power limit within the GPU's range. A ceiling at the top
     * is left out.
     */
    static PowerCeilings of(SettingRange range, double graphicsShare, double memoryShare, double powerShare) {
        OptionalInt limitW = OptionalInt.empty();
        if (range.watts().isPresent()) {
            SettingRange.Watts watts = range.watts().get();
            int wanted = Math.max(watts.lowest(), (int) Math.round(watts.standard() * powerShare));
            limitW = wanted < watts.standard() ? OptionalInt.of(wanted) : limitW;
        }
        return new PowerCeilings(
                snap(range.graphicsMHz(), graphicsShare), snap(range.memoryMHz(), memoryShare), limitW);
    }

    /** Returns the higher of each pair of ceilings. */
    PowerCeilings higher(PowerCeilings other) {
        return new PowerCeilings(
                higher(graphicsMHz, other.graphicsMHz),
                higher(memoryMHz, other.memoryMHz),
                higher(powerLimitW, other.powerLimitW));
    }

    private static OptionalInt higher(OptionalInt one, OptionalInt other) {
        return one.orElse(Integer.MAX_VALUE) >= other.orElse(Integer.MAX_VALUE) ? one : other;
    }

    PowerCeilings lower(PowerCeilings other) {
        return new PowerCeilings(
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
