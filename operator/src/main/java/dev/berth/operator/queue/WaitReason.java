package dev.berth.operator.queue;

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
    /** It would pass a limit of its GpuQueue, or it cannot be preempted and would pass the guarantee. */
    QueueLimitReached,
    /** Its gang lacks pods, is being confirmed, or backs off. */
    WaitingForGang,
    Preempting,
    WaitingForRelease,
    WaitingForPredecessor,
    WaitingForAgent,
    WaitingForVolume,
    OtherGate,
    /** The API server did not accept the patch that ungates the pod. */
    UngateFailed,
    /** The pods that it replaces kept overrunning their grants. */
    OverrunBackOff,
    /** The scheduler has not worked out the reason yet. */
    Pending
}
