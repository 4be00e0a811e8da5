package dev.berth.api;

import com.fasterxml.jackson.annotation.JsonCreator;

/** Why a pod is asked to checkpoint, or why it is evicted. */
public enum DisruptionCause {
    Preempted,
    /** The pod has done no GPU work for longer than its idle time-out, and other work waits. */
    Idle,
    Suspended,
    Unschedulable,
    /** The GPU is about to fill. The pod checkpoints and stays. */
    MemoryPressure,
    VramOverrun,
    GpuFailed,
    /** A person asked for a checkpoint. The pod stays. */
    CheckpointRequested,
    /** An administrator drains the pod's GPU. */
    Drained,
    /** Somebody called the eviction API, as {@code kubectl drain} does. */
    Evicted,
    /** The pod was deleted, or its node stopped it. */
    Deleted,
    /** Another pod of its gang had to leave, or the gang did not start in time. */
    GangStopped,
    /** A newer release wrote a cause that this one does not know. It is never written. */
    Unknown;

    @JsonCreator
    static DisruptionCause read(String name) {
        return StoredEnums.read(name, Unknown);
    }
}
