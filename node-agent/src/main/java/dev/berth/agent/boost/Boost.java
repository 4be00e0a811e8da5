package dev.berth.agent.boost;

import dev.berth.api.MlPhase;
import java.util.BitSet;
import java.util.Set;

/**
 * How the CPU scheduler treats one pod.
 *
 * @param phase the one that it is scheduled by, which can differ from the one detected: see {@link Boosts}
 * @param factor multiplies the pod's CPU weight; 1 for no boost
 * @param launchers its processes that are on a GPU
 * @param nearCpus where its tasks should run; empty for anywhere
 */
public record Boost(String podUid, MlPhase phase, int factor, Set<Long> launchers, BitSet nearCpus) {
    private static final int USUAL_FACTOR = 50;
    private static final double DOUBLING_PRIORITY = 1000;
    private static final long HIGHEST_WEIGHT = 10_000;

    /** From 25 at a priority of -1000 or less to 100 at 1000 or more, and no further. */
    public static int factor(MlPhase phase, int priority) {
        return switch (phase) {
            case DataLoading, NcclCollective, OptimizerStep ->
                (int) Math.round(USUAL_FACTOR * Math.pow(2, Math.clamp(priority / DOUBLING_PRIORITY, -1, 1)));
            case GpuCompute, Idle, Unknown -> 1;
        };
    }

    /** The {@code cpu.weight} for a pod to which the kubelet gave this one. */
    public long weight(long found) {
        return Math.min(found * factor, HIGHEST_WEIGHT);
    }
}
