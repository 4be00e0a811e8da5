package dev.berth.agent.gpu;

/**
 * The speed of one of a GPU's clocks.
 *
 * @param throttled the driver says that idleness, power or heat is holding the clocks down
 */
public record ClockReading(int mhz, boolean throttled) {}
