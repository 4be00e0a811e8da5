package dev.berth.sandbox.hardware;

import java.util.List;

/** The truth about one simulated GPU. */
public record SimulatedGpu(
        String node,
        int index,
        String uuid,
        String model,
        String busId,
        long totalMiB,
        long reservedMiB,
        long usedMiB,
        long peakUsedMiB,
        long failedAllocations,
        int clockCeilingMHz,
        double powerLimitW,
        boolean persistent,
        long setterCalls,
        long clockChanges,
        double energyJoules,
        double powerW,
        int utilizationPercent,
        List<Holder> processes) {
    /** A process that holds memory on the GPU. */
    public record Holder(long pid, long usedMiB) {}
}
