package dev.berth.agent.boost;

import dev.berth.api.MlPhase;
import java.util.BitSet;
import java.util.OptionalDouble;
import java.util.Set;

/**
 * What is known of a pod that has a process on a GPU.
 *
 * @param cpuCores how many it has kept busy lately
 * @param pids its processes that are on a GPU
 * @param nearCpus those of its GPUs' NUMA nodes; empty if that is unknown or all of them
 */
public record GpuPod(
        String uid, int priority, MlPhase phase, OptionalDouble cpuCores, Set<Long> pids, BitSet nearCpus) {}
