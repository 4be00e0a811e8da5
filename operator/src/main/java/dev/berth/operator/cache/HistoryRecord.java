package dev.berth.operator.cache;

import dev.berth.api.GpuCordons;
import dev.berth.api.GpuNodeHistory;
import dev.berth.api.GpuNodeHistorySpec;
import dev.berth.usage.EnergyTotals;

/** A GpuNodeHistory, without the figures that only the usage recorder needs. */
public record HistoryRecord(GpuCordons cordons, EnergyTotals.History energy) {
    static HistoryRecord read(GpuNodeHistory history) {
        GpuNodeHistorySpec spec = history.getSpec();
        return new HistoryRecord(
                spec.cordons(),
                new EnergyTotals.History(
                        history.getMetadata().getName(),
                        history.getMetadata().getUid(),
                        spec.energy(),
                        spec.mergedUid()));
    }
}
