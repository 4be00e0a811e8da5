package dev.berth.agent.boost;

import dev.berth.api.MlPhase;
import java.time.Duration;
import java.util.BitSet;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.stream.Collectors;
import org.jspecify.annotations.Nullable;

/**
 * Turns phases into boosts. A boost that works hides its own cause: the GPU fills up, and the pod reads as GpuCompute.
 * So a pod that was seen loading keeps that boost until its CPU use falls to under half of what it was then.
 */
public final class Boosts {
    private static final double FEWEST_CORES = 0.05;
    private static final Duration PATIENCE = Duration.ofSeconds(3);

    /**
     * Why a pod is still boosted.
     *
     * @param cores the least that it used while it was seen loading
     */
    private record Hold(double cores, Duration neededAt, boolean loading) {}

    private final Map<String, Hold> holds = new HashMap<>();

    /** Pods that are left out are forgotten. */
    public List<Boost> decide(List<GpuPod> pods, Duration now) {
        holds.keySet().retainAll(pods.stream().map(GpuPod::uid).collect(Collectors.toSet()));
        return pods.stream().map(pod -> boost(pod, now)).toList();
    }

    private Boost boost(GpuPod pod, Duration now) {
        Hold hold = next(holds.remove(pod.uid()), pod, now);
        if (hold != null) {
            holds.put(pod.uid(), hold);
        }
        boolean held = hold != null && (pod.phase() == MlPhase.GpuCompute || pod.phase() == MlPhase.Unknown);
        MlPhase phase = held ? MlPhase.DataLoading : pod.phase();
        BitSet near = phase == MlPhase.DataLoading ? pod.nearCpus() : new BitSet();
        return new Boost(pod.uid(), phase, Boost.factor(phase, pod.priority()), pod.pids(), near);
    }

    private static @Nullable Hold next(@Nullable Hold last, GpuPod pod, Duration now) {
        double cores = pod.cpuCores().orElse(0);
        if (pod.phase() == MlPhase.DataLoading) {
            return new Hold(last != null && last.loading() ? Math.min(last.cores(), cores) : cores, now, true);
        }
        if (last == null || pod.phase() == MlPhase.Idle) {
            return null;
        }
        Duration neededAt = cores >= Math.max(FEWEST_CORES, last.cores() / 2) ? now : last.neededAt();
        return now.minus(neededAt).compareTo(PATIENCE) < 0 ? new Hold(last.cores(), neededAt, false) : null;
    }
}
