package dev.berth.sandbox.chaos;

import dev.berth.sandbox.hardware.SimulatedGpu;
import java.util.List;

/**
 * All that the judge is told.
 *
 * @param runs of the tasks, and under other names those of unmanaged processes
 * @param before the GPUs before any work
 * @param grants the grants and nominations that the GpuNodes still hold
 * @param gates the pods that are still gated
 */
record Evidence(
        List<Task> tasks,
        List<ProcessRecord> runs,
        ClusterHistory history,
        long kubeletPid,
        List<SimulatedGpu> before,
        List<SimulatedGpu> after,
        List<String> grants,
        List<String> gates) {}
