package dev.berth.sandbox.chaos;

/** A promise that was broken, and the facts that show it. */
record Violation(Kind kind, String facts) {
    enum Kind {
        Overbooked,
        FailedAllocation,
        LostCheckpoint,
        RanTwice,
        FalseCompletion,
        RepeatedWork,
        HalfStartedGang,
        Unfinished,
        UnaskedSignal,
        LeftOver
    }
}
