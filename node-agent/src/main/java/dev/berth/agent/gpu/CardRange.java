package dev.berth.agent.gpu;

import java.util.List;
import java.util.Optional;
import java.util.OptionalInt;

/**
 * What a card can be set to.
 *
 * @param graphicsMHz the clock table, rising; empty if the clock cannot be locked
 * @param memoryMHz likewise
 */
public record CardRange(OptionalInt topMHz, List<Integer> graphicsMHz, List<Integer> memoryMHz, Optional<Watts> watts) {
    public static final CardRange UNKNOWN = new CardRange(OptionalInt.empty(), List.of(), List.of(), Optional.empty());

    /** The lowest power limit, and the factory's. */
    public record Watts(int lowest, int standard) {}

    public CardRange withoutClockLock() {
        return new CardRange(topMHz, List.of(), memoryMHz, watts);
    }
}
