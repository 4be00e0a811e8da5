package dev.berth.agent.phase;

import java.util.OptionalDouble;
import java.util.OptionalInt;

/**
 * What the detector goes by, for one pod on one card.
 *
 * @param powerShare the power drawn, of the card's default limit
 * @param clockShare the clock in force, of the top clock
 * @param peers the pod has other cards, or this card's links are busy
 */
public record Evidence(
        OptionalInt utilizationPercent,
        OptionalDouble powerShare,
        double clockShare,
        boolean peers,
        PodActivity activity) {}
