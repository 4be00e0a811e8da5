package dev.berth.agent.gpu;

import java.util.OptionalDouble;
import java.util.OptionalInt;

/** A GPU's power, clocks and load. What the GPU does not report is empty. */
public record GpuSensors(
        OptionalDouble powerW,
        OptionalDouble powerLimitW,
        OptionalInt graphicsClockMHz,
        OptionalInt maxGraphicsClockMHz,
        OptionalInt memoryClockMHz,
        OptionalInt utilizationPercent) {}
