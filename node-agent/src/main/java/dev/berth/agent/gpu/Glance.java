package dev.berth.agent.gpu;

import java.util.OptionalDouble;
import java.util.OptionalInt;

/** The few figures of a card that say whether a full reading is worth its cost. */
public record Glance(long usedMiB, OptionalInt utilizationPercent, OptionalDouble powerW) {
    private static final int UTILIZATION_NOISE_PERCENT = 5;
    private static final double POWER_NOISE = 0.15;

    /** Whether the card seems to be doing what it did then. */
    public boolean worksAs(Glance then) {
        double thenW = then.powerW.orElse(0);
        return Math.abs(utilizationPercent.orElse(0) - then.utilizationPercent.orElse(0)) <= UTILIZATION_NOISE_PERCENT
                && Math.abs(powerW.orElse(0) - thenW) <= POWER_NOISE * thenW;
    }
}
