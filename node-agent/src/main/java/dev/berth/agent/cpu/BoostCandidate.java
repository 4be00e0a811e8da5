package dev.berth.agent.cpu;

import dev.berth.api.MlPhase;
import java.util.BitSet;
import java.util.OptionalDouble;
import java.util.Set;

/**
 * A pod that has a process on a GPU.
 *
 * @param cpuCores how many cores the pod has kept busy lately
 * @param pids the pod's processes that are on a GPU
 * @param nearCpus the CPUs of its GPUs' NUMA nodes. It is empty if those are unknown, or are all the CPUs
 */
public record BoostCandidate(
        String uid, int priority, MlPhase phase, OptionalDouble cpuCores, Set<Long> pids, BitSet nearCpus) {}
