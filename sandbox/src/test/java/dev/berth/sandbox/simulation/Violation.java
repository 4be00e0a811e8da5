package dev.berth.sandbox.simulation;

import java.util.Locale;

/** A broken promise. The subject is the name of the workload or the node that it is about. */
record Violation(Rule rule, long time, String subject, String detail) {
    enum Rule {
        Overbooked,
        FalseCompletion,
        FalseFailure,
        FinishedWorkRunAgain,
        TwoCopies,
        EvictedForNobody,
        JobMiscounted,
        SignalWithoutRecord,
        NoCheckpoint,
        PodLost,
        GangUnconfirmed,
        GangSignalledApart,
        GangEvictedEarly,
        GangHalfStarted,
        PastLimit,
        GuaranteeDenied,
        Delayed,
        Starved,
        LeftLocked,
        EndlessEvictions,
        NeverSettled,
        SnapshotDiffers,
        ProgramError
    }

    @Override
    public String toString() {
        return String.format(Locale.ROOT, "%s at %.3f s: %s %s", rule, time / 1e3, subject, detail);
    }
}
