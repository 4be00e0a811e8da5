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

    /** Empty for a knob that is no clock. */
    public List<Integer> table(Knob knob) {
        return switch (knob) {
            case GraphicsClock -> graphicsMHz;
            case MemoryClock -> memoryMHz;
            case PowerLimit, PersistenceMode -> List.of();
        };
    }

    public CardRange withoutLock(Knob clock) {
        return new CardRange(
                topMHz,
                clock == Knob.GraphicsClock ? List.of() : graphicsMHz,
                clock == Knob.MemoryClock ? List.of() : memoryMHz,
                watts);
    }
}
