package dev.berth.agent.telemetry.phase;

import java.util.OptionalDouble;
import java.util.OptionalInt;

/**
 * The measurements from which the phase of one pod on one GPU is detected.
 *
 * @param powerShare the power, as a fraction of the GPU's default limit
 * @param clockShare the clock, as a fraction of the top clock
 * @param peers the pod has other GPUs, or this GPU's links are busy
 */
public record PhaseInput(
        OptionalInt utilizationPercent,
        OptionalDouble powerShare,
        double clockShare,
        boolean peers,
        PodActivity activity) {}
