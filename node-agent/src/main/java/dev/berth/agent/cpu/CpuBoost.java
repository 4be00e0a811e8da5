package dev.berth.agent.cpu;

import dev.berth.api.MlPhase;
import java.util.BitSet;
import java.util.Set;

/**
 * Says how the CPU scheduler treats one pod.
 *
 * @param phase the phase by which the pod is scheduled. {@link BoostPolicy} explains why it can differ from the
 *     detected one
 * @param factor multiplies the pod's CPU weight, so 1 means no boost
 * @param gpuPids the pod's processes that are on a GPU
 * @param nearCpus the CPUs on which the pod's tasks should run, or none if any will do
 */
public record CpuBoost(String podUid, MlPhase phase, int factor, Set<Long> gpuPids, BitSet nearCpus) {
    private static final int USUAL_FACTOR = 50;
    private static final double DOUBLING_PRIORITY = 1000;
    private static final long HIGHEST_WEIGHT = 10_000;

    /**
     * Returns 1 if the GPU is not waiting for the CPU. Otherwise it ranges from 25, at a priority of -1000, to 100, at
     * 1000.
     */
    public static int factor(MlPhase phase, int priority) {
        return switch (phase) {
            case DataLoading, NcclCollective, OptimizerStep ->
                (int) Math.round(USUAL_FACTOR * Math.pow(2, Math.clamp(priority / DOUBLING_PRIORITY, -1, 1)));
            case GpuCompute, Idle, Unknown -> 1;
        };
    }

    /** Returns the boosted {@code cpu.weight}, given the weight that the kubelet set. */
    public long weight(long found) {
        return Math.min(found * factor, HIGHEST_WEIGHT);
    }
}
