package dev.berth.agent.power.plan;

import dev.berth.api.MlPhase;
import dev.berth.request.Comparables;
import java.time.Duration;
import java.util.Map;
import java.util.Optional;
import java.util.stream.Collectors;

/**
 * The phases that a sample showed, and the settings that they call for.
 *
 * @param gpus by UUID
 * @param pods the pods that have a process on a GPU, by UID
 * @param lowered a GPU is lowered while it waits
 */
public record PowerPlan(Map<String, GpuPlan> gpus, Map<String, PodPlan> pods, boolean lowered) {
    private static final Duration WHILE_LOWERED = Duration.ofMillis(100);

    public record GpuPlan(MlPhase phase, PowerCeilings setting) {}

    /**
     * A pod's plan. {@code cpuShare} is the cap on its own cores as a fraction of their range, so 1 leaves them as
     * found.
     */
    public record PodPlan(MlPhase phase, double cpuShare, Optional<EnergySaving> saving) {}

    /** Returns how soon to sample again. Work that starts on a lowered GPU runs slowly until a sample shows it. */
    public static Duration sampleInterval(boolean lowered, Duration pollInterval) {
        return lowered ? Comparables.min(WHILE_LOWERED, pollInterval) : pollInterval;
    }

    public Map<String, MlPhase> podPhases() {
        return pods.entrySet().stream()
                .collect(Collectors.toMap(
                        Map.Entry::getKey, pod -> pod.getValue().phase()));
    }
}
