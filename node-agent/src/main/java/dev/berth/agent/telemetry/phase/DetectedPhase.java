package dev.berth.agent.telemetry.phase;

import dev.berth.api.MlPhase;
import java.util.List;

/**
 * The result of phase detection.
 *
 * @param phase the last phase on which three fresh samples agreed
 * @param latest the phase that the newest sample alone suggests, which is enough to raise a lowered GPU
 */
public record DetectedPhase(MlPhase phase, MlPhase latest) {
    public static final DetectedPhase UNKNOWN = new DetectedPhase(MlPhase.Unknown, MlPhase.Unknown);

    private static final List<MlPhase> BY_DEMAND = List.of(
            MlPhase.Idle,
            MlPhase.DataLoading,
            MlPhase.NcclCollective,
            MlPhase.Unknown,
            MlPhase.OptimizerStep,
            MlPhase.GpuCompute);

    public static MlPhase moreDemanding(MlPhase one, MlPhase other) {
        return BY_DEMAND.indexOf(one) >= BY_DEMAND.indexOf(other) ? one : other;
    }

    /**
     * Returns whether the GPU only waits. A wait that is too short to become the phase counts as part of the job's
     * steps.
     */
    public boolean waiting() {
        return BY_DEMAND.indexOf(phase) <= BY_DEMAND.indexOf(MlPhase.NcclCollective);
    }
}
