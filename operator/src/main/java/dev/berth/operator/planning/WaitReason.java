package dev.berth.operator.planning;

/** Why a pod is still gated. The names appear in GpuWorkload statuses. */
public enum WaitReason {
    /** The only one that makes a workload Rejected. */
    NoCardFits,
    NoGpusReported,
    NoMatchingNode,
    GpuUnavailable,
    InsufficientVram,
    ReservedForOlder,
    DisruptionBudget,
    QuotaExceeded,
    Preempting,
    WaitingForRelease,
    WaitingForPredecessor,
    WaitingForAgent,
    WaitingForVolume,
    OtherGate,
    /** No plan has had time to find out why. */
    Pending
}
