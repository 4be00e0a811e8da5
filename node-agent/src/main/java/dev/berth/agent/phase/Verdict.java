package dev.berth.agent.phase;

import dev.berth.api.MlPhase;
import java.util.List;

/**
 * What the detector holds.
 *
 * @param phase the last on which three fresh samples agreed
 * @param latest what the newest sample alone looks like, which is enough to wake a card
 */
public record Verdict(MlPhase phase, MlPhase latest) {
    public static final Verdict UNKNOWN = new Verdict(MlPhase.Unknown, MlPhase.Unknown);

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

    /** The card has nothing to do but wait. A wait too short to become the phase is part of the job's steps. */
    public boolean waiting() {
        return BY_DEMAND.indexOf(phase) <= BY_DEMAND.indexOf(MlPhase.NcclCollective);
    }
}
