package dev.berth.sandbox.simulation;

/** What a run is counted for, so that a test can show that the seeds reach it. */
enum Occurrence {
    Completion,
    Preemption,
    JobPreemption,
    CancelledEviction,
    GangStart,
    GangCheckpoint,
    Reclaim,
    Signal,
    EmergencyCheckpoint,
    ExitOnSignal,
    Overrun,
    ExcusedRerun,
    ContainerRestart,
    PreStopHook,
    Suspension,
    Eviction,
    CleanUp,
    OperatorCrash,
    AgentCrash,
    NodeFailure,
    Outage,
    Relist,
    FailedRequest,
    HungRequest,
    LostReply,
    BlockedNamespace
}
