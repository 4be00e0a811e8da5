package dev.berth.agent.gpu;

import java.util.OptionalDouble;
import java.util.OptionalInt;

/** A card's power, clocks and load. What the card does not report is empty. */
public record Sensors(
        OptionalDouble powerW,
        OptionalDouble powerLimitW,
        OptionalInt graphicsClockMHz,
        OptionalInt maxGraphicsClockMHz,
        OptionalInt memoryClockMHz,
        OptionalInt utilizationPercent) {}
