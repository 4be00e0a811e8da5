package dev.berth.agent.power.plan;

import dev.berth.agent.gpu.SettingRange;
import java.util.List;
import java.util.stream.IntStream;

/**
 * The levels that {@link EnergyOptimizer} tries. Level 0 leaves the GPU as it was found, and the others go down in even
 * steps.
 */
final class ClockLevels {
    static final int LEVELS = 13;

    private static final double LOWEST_CLOCK_SHARE = 0.46;

    private ClockLevels() {}

    /** Returns clock ceilings if {@code byClock} is set, and else power limits. */
    static List<PowerCeilings> of(SettingRange range, boolean byClock) {
        double lowestShare = byClock
                ? LOWEST_CLOCK_SHARE
                : range.watts()
                        .map(watts -> (double) watts.lowest() / watts.standard())
                        .orElse(1.0);
        return IntStream.range(0, LEVELS)
                .mapToDouble(level -> 1 - (1 - lowestShare) * level / (LEVELS - 1))
                .mapToObj(
                        share -> byClock ? PowerCeilings.of(range, share, 1, 1) : PowerCeilings.of(range, 1, 1, share))
                .toList();
    }
}
