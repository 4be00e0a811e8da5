package dev.berth.agent.telemetry.phase;

import dev.berth.api.MlPhase;
import java.time.Duration;
import org.jspecify.annotations.Nullable;

/** Follows the phase of one pod on one GPU. docs/power.md states the rules. */
public final class PhaseDetector {
    static final int QUIET_PERCENT = 10;

    private static final int BUSY_PERCENT = 80;
    private static final double IO_WAIT_SHARE = 0.3;
    private static final double CPU_WAIT_SHARE = 0.3;
    private static final double BUSY_CORES = 0.5;
    private static final double LONGEST_BURST_S = 4;
    private static final int AGREEING_SAMPLES = 3;

    /** The driver renews utilisation this often, so a sample that comes sooner repeats the previous one. */
    private static final double FRESH_S = 0.2;

    /** A waiting GPU draws under 32% of its default limit at the top clock, and under 22% at half of it. */
    private static final double WAITING_BASE_SHARE = 0.12;

    private static final double WAITING_CLOCKED_SHARE = 0.20;
    private static final double LOWERED_CLOCK_SHARE = 0.9;
    private static final double WAKING_POWER_RATIO = 1.15;

    private final PowerLagFilter lag = new PowerLagFilter();
    private MlPhase phase = MlPhase.Unknown;
    private MlPhase candidate = MlPhase.Unknown;
    private int agreeing;
    private @Nullable Duration countedAt;
    private @Nullable Duration computedAt;
    private double computeCores;
    private boolean burstsAreLoaders;
    private double waitingPowerShare = Double.POSITIVE_INFINITY;

    public DetectedPhase observe(Duration now, PhaseInput evidence) {
        MlPhase guess = guess(now, evidence, lag.clockShare(now, evidence.clockShare()));
        MlPhase latest = evidence.activity().hint().orElse(guess);
        if (countedAt == null || Seconds.between(countedAt, now) >= FRESH_S) {
            countedAt = now;
            count(isStarved(evidence, latest) ? MlPhase.DataLoading : latest);
        }
        // A collective counts too, because the gradients are exchanged between the compute and the optimizer step.
        if (phase == latest && (phase == MlPhase.GpuCompute || phase == MlPhase.NcclCollective)) {
            // The value is smoothed, because the CPU's counters show a burst before the GPU's utilisation falls.
            double cores = evidence.activity().cpuCores().orElse(0);
            computeCores = computedAt == null ? cores : Math.min(cores, 0.9 * computeCores + 0.1 * cores);
            computedAt = now;
        }
        return new DetectedPhase(phase, latest);
    }

    /**
     * Returns whether the GPU has spare time while the pod waits for a CPU. That changes the phase but not the latest
     * sample, so that a GPU which works part of the time is not lowered.
     */
    private static boolean isStarved(PhaseInput evidence, MlPhase latest) {
        return (latest == MlPhase.Unknown || latest == MlPhase.Idle)
                && evidence.activity().hint().isEmpty()
                && evidence.utilizationPercent().orElse(100) <= BUSY_PERCENT
                && evidence.activity().cpuWaitShare().orElse(0) > CPU_WAIT_SHARE;
    }

    private void count(MlPhase latest) {
        agreeing = latest == candidate ? Math.min(agreeing + 1, AGREEING_SAMPLES) : 1;
        candidate = latest;
        if (agreeing == AGREEING_SAMPLES && phase != latest) {
            // A CPU burst that went on for this long came from the data loaders, so the next one probably does too.
            burstsAreLoaders |= phase == MlPhase.OptimizerStep && latest == MlPhase.DataLoading;
            phase = latest;
        }
    }

    private MlPhase guess(Duration now, PhaseInput evidence, double clockShare) {
        if (evidence.utilizationPercent().isEmpty()) {
            return MlPhase.Unknown;
        }
        int percent = evidence.utilizationPercent().getAsInt();
        if (percent > BUSY_PERCENT) {
            if (drawsWorkingPower(evidence, clockShare)) {
                return MlPhase.GpuCompute;
            }
            return evidence.peers() ? MlPhase.NcclCollective : MlPhase.Unknown;
        }
        boolean quiet = percent < QUIET_PERCENT;
        if (quiet && evidence.activity().ioWaitShare().orElse(0) > IO_WAIT_SHARE) {
            return MlPhase.DataLoading;
        }
        double cores = evidence.activity().cpuCores().orElse(0);
        boolean afterCompute = computedAt != null && Seconds.between(computedAt, now) <= LONGEST_BURST_S;
        if (afterCompute && cores >= computeCores + BUSY_CORES && !(quiet && burstsAreLoaders)) {
            return MlPhase.OptimizerStep;
        }
        if (!quiet) {
            return MlPhase.Unknown;
        }
        return cores >= BUSY_CORES ? MlPhase.DataLoading : MlPhase.Idle;
    }

    /**
     * At a lowered clock, light work can stay under the threshold. A rise above the power during the wait then counts
     * too.
     */
    private boolean drawsWorkingPower(PhaseInput evidence, double clockShare) {
        if (evidence.powerShare().isEmpty()) {
            return true;
        }
        double share = evidence.powerShare().getAsDouble();
        waitingPowerShare = phase == MlPhase.NcclCollective && clockShare < LOWERED_CLOCK_SHARE
                ? Math.min(waitingPowerShare, share)
                : Double.POSITIVE_INFINITY;
        return share >= WAITING_BASE_SHARE + WAITING_CLOCKED_SHARE * clockShare
                || share > WAKING_POWER_RATIO * waitingPowerShare;
    }
}
