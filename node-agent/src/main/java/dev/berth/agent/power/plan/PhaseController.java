package dev.berth.agent.power.plan;

import static java.util.Objects.requireNonNull;

import dev.berth.agent.gpu.SettingRange;
import dev.berth.agent.telemetry.phase.DetectedPhase;
import dev.berth.api.MlPhase;
import dev.berth.api.PowerPolicySpec;
import java.util.Collection;
import java.util.EnumMap;
import java.util.Map;

/**
 * Moves one GPU between the profiles of its phases. It raises the GPU at once. It lowers the GPU only if the wait is
 * likely to be long and the slowdown budget allows it.
 */
final class PhaseController {
    /**
     * What raising a lowered GPU costs the job. The clock change takes 200 ms, and work runs at a third of the clock
     * for the 300 ms that it takes to notice it.
     */
    static final double WAKE_S = 0.4;

    private static final double MOST_SAVED_S = 5 * WAKE_S;

    /** A wait counts as long if it has lasted this long, or if the last two did. */
    private static final double LONG_WAIT_S = 3;

    /** Light work on several GPUs looks like a collective, but lasts longer than this. */
    private static final double LONGEST_COLLECTIVE_S = 30;

    private final Map<MlPhase, PowerCeilings> profiles = new EnumMap<>(MlPhase.class);
    private final double budget;
    private PowerCeilings setting = PowerCeilings.AS_FOUND;
    private double creditS;
    private double collectiveS;
    private double waitS;
    private boolean waiting;
    private int longWaits;
    private boolean steppedDown;

    PhaseController(PowerPolicySpec policy, SettingRange range) {
        for (MlPhase phase : MlPhase.values()) {
            profiles.put(phase, PhaseProfiles.gpu(policy, phase, range));
        }
        budget = policy.maxSlowdownPercent() / 100;
        creditS = budget > 0 ? WAKE_S : 0;
    }

    /** Takes the phases of the GPU's pods, of which there must be at least one, and returns the ceilings. */
    PowerCeilings next(Collection<DetectedPhase> pods, int utilizationPercent, double elapsedS) {
        PowerCeilings wanted = pods.stream()
                .map(pod -> profile(pod.phase()).higher(profile(pod.latest())))
                .reduce(PowerCeilings::higher)
                .orElseThrow();
        creditS = Math.min(MOST_SAVED_S, creditS + budget * elapsedS);
        if (lowered() && pods.stream().allMatch(pod -> pod.phase() == MlPhase.Idle) && wanted.equals(setting)) {
            // An idle server's few requests wait only for the GPU, so all of their time on it is charged to the budget.
            creditS -= elapsedS * utilizationPercent / 100;
        }
        collectiveS = pods.stream().anyMatch(pod -> pod.phase() == MlPhase.NcclCollective) ? collectiveS + elapsedS : 0;
        if (creditS < 0 || collectiveS > LONGEST_COLLECTIVE_S) {
            wanted = wanted.higher(profile(MlPhase.Unknown));
        }
        PowerCeilings raised = setting.higher(wanted);
        timeWait(!wanted.equals(PowerCeilings.AS_FOUND) && raised.equals(setting), elapsedS);
        setting = raised;
        steppedDown =
                !setting.equals(wanted) && waiting && (waitS >= LONG_WAIT_S || longWaits == 2) && creditS >= WAKE_S;
        if (steppedDown) {
            creditS -= WAKE_S;
            setting = wanted;
        }
        return setting;
    }

    /** Whether the last call spent {@link #WAKE_S}. */
    boolean steppedDown() {
        return steppedDown;
    }

    /** Whether work that began now would run below its own profile. */
    boolean lowered() {
        return !setting.higher(profile(MlPhase.GpuCompute)).equals(setting);
    }

    private void timeWait(boolean goesOn, double elapsedS) {
        if (waiting && !goesOn) {
            longWaits = waitS >= LONG_WAIT_S ? Math.min(2, longWaits + 1) : 0;
        }
        waitS = waiting && goesOn ? waitS + elapsedS : 0;
        waiting = goesOn;
    }

    private PowerCeilings profile(MlPhase phase) {
        return requireNonNull(profiles.get(phase));
    }
}
