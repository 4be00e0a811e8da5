package dev.berth.agent.gpu;

import java.util.OptionalDouble;
import java.util.OptionalInt;

/** The few figures of a GPU that say whether a full reading is worth its cost. */
public record QuickSample(long usedMiB, OptionalInt utilizationPercent, OptionalDouble powerW) {
    private static final int UTILIZATION_NOISE_PERCENT = 5;
    private static final double POWER_NOISE = 0.15;

    /** Returns whether the GPU seems to do the same work as at the earlier sample. */
    public boolean showsSameWorkAs(QuickSample then) {
        double thenW = then.powerW.orElse(0);
        return Math.abs(utilizationPercent.orElse(0) - then.utilizationPercent.orElse(0)) <= UTILIZATION_NOISE_PERCENT
                && Math.abs(powerW.orElse(0) - thenW) <= POWER_NOISE * thenW;
    }
}
