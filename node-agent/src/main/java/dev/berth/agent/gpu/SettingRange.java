package dev.berth.agent.gpu;

import java.util.List;
import java.util.Optional;
import java.util.OptionalInt;

/**
 * The clocks and power limits that a GPU can be set to.
 *
 * @param graphicsMHz the supported graphics clocks in rising order. It is empty if the clock cannot be locked
 * @param memoryMHz the same for the memory clock
 */
public record SettingRange(
        OptionalInt topMHz, List<Integer> graphicsMHz, List<Integer> memoryMHz, Optional<Watts> watts) {
    public static final SettingRange UNKNOWN =
            new SettingRange(OptionalInt.empty(), List.of(), List.of(), Optional.empty());

    /** The lowest power limit, and the default one. */
    public record Watts(int lowest, int standard) {}

    /** Returns a clock's supported values, or none for a setting that is not a clock. */
    public List<Integer> table(GpuSetting setting) {
        return switch (setting) {
            case GraphicsClock -> graphicsMHz;
            case MemoryClock -> memoryMHz;
            case PowerLimit, PersistenceMode -> List.of();
        };
    }

    public SettingRange withoutLock(GpuSetting clock) {
        return new SettingRange(
                topMHz,
                clock == GpuSetting.GraphicsClock ? List.of() : graphicsMHz,
                clock == GpuSetting.MemoryClock ? List.of() : memoryMHz,
                watts);
    }
}
