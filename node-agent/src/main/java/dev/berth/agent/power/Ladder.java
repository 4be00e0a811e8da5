package dev.berth.agent.power;

import dev.berth.agent.gpu.CardRange;
import java.util.List;
import java.util.stream.IntStream;

/** The settings that the search tries, from the card as found down in even steps. */
final class Ladder {
    static final int RUNGS = 13;

    private static final double LOWEST_CLOCK_SHARE = 0.46;

    private Ladder() {}

    /** Clock ceilings if all of a pod's cards take them, else power limits. */
    static List<CardSetting> of(CardRange range, boolean byClock) {
        double lowestShare = byClock
                ? LOWEST_CLOCK_SHARE
                : range.watts()
                        .map(watts -> (double) watts.lowest() / watts.standard())
                        .orElse(1.0);
        return IntStream.range(0, RUNGS)
                .mapToDouble(rung -> 1 - (1 - lowestShare) * rung / (RUNGS - 1))
                .mapToObj(share -> byClock ? CardSetting.of(range, share, 1, 1) : CardSetting.of(range, 1, 1, share))
                .toList();
    }
}
