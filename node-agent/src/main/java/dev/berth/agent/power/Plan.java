package dev.berth.agent.power;

import dev.berth.api.MlPhase;
import java.time.Duration;
import java.util.Map;
import java.util.Optional;

/**
 * What a look showed, and what the hardware should be.
 *
 * @param cards by UUID
 * @param pods those with a process on a card, by UID
 * @param hurry something is lowered for a wait, so the next look should come soon
 */
public record Plan(Map<String, CardPlan> cards, Map<String, PodPlan> pods, boolean hurry) {
    private static final Duration HURRIED = Duration.ofMillis(100);

    public record CardPlan(MlPhase phase, CardSetting setting) {}

    /** {@code cpuShare} is where in their range the pod's own cores should be capped; 1 leaves them as found. */
    public record PodPlan(MlPhase phase, double cpuShare, Optional<Saving> saving) {}

    public Duration nextLook(Duration pollInterval) {
        return hurry && HURRIED.compareTo(pollInterval) < 0 ? HURRIED : pollInterval;
    }
}
