package dev.berth.agent.cpu;

import dev.berth.api.MlPhase;
import java.time.Duration;
import java.util.BitSet;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.stream.Collectors;
import org.jspecify.annotations.Nullable;

/**
 * Turns phases into boosts. A boost that works hides its own cause, because the GPU fills up and the phase turns to
 * GpuCompute. A pod that was seen loading data therefore keeps its boost until its CPU use has halved.
 */
public final class BoostPolicy {
    private static final double FEWEST_CORES = 0.05;
    private static final Duration HOLD_TIME = Duration.ofSeconds(3);

    /**
     * Records why a pod is still boosted.
     *
     * @param cores the least CPU that the pod used while it was seen loading data
     */
    private record Hold(double cores, Duration neededAt, boolean loading) {}

    private final Map<String, Hold> holds = new HashMap<>();

    /** Returns a boost for each pod, and forgets the pods that are not in the list. */
    public List<CpuBoost> decide(List<BoostCandidate> pods, Duration now) {
        holds.keySet().retainAll(pods.stream().map(BoostCandidate::uid).collect(Collectors.toSet()));
        return pods.stream().map(pod -> boost(pod, now)).toList();
    }

    private CpuBoost boost(BoostCandidate pod, Duration now) {
        Hold hold = next(holds.remove(pod.uid()), pod, now);
        if (hold != null) {
            holds.put(pod.uid(), hold);
        }
        boolean held = hold != null && (pod.phase() == MlPhase.GpuCompute || pod.phase() == MlPhase.Unknown);
        MlPhase phase = held ? MlPhase.DataLoading : pod.phase();
        BitSet near = phase == MlPhase.DataLoading ? pod.nearCpus() : new BitSet();
        return new CpuBoost(pod.uid(), phase, CpuBoost.factor(phase, pod.priority()), pod.pids(), near);
    }

    private static @Nullable Hold next(@Nullable Hold last, BoostCandidate pod, Duration now) {
        double cores = pod.cpuCores().orElse(0);
        if (pod.phase() == MlPhase.DataLoading) {
            return new Hold(last != null && last.loading() ? Math.min(last.cores(), cores) : cores, now, true);
        }
        if (last == null || pod.phase() == MlPhase.Idle) {
            return null;
        }
        Duration neededAt = cores >= Math.max(FEWEST_CORES, last.cores() / 2) ? now : last.neededAt();
        return now.minus(neededAt).compareTo(HOLD_TIME) < 0 ? new Hold(last.cores(), neededAt, false) : null;
    }
}
