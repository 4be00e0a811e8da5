package dev.berth.api;

import com.fasterxml.jackson.annotation.JsonCreator;

/** The state of a GpuWorkload. */
public enum WorkloadState {
    Queued,
    Admitted,
    Running,
    Checkpointing,
    /** Its pod is on its node, and its GPU memory is in host memory. */
    Frozen,
    Suspended,
    Succeeded,
    Failed,
    Rejected,
    /** A newer release wrote a value that this one does not know. It is never written. */
    Unknown;

    public boolean finished() {
        return this == Succeeded || this == Failed;
    }

    @JsonCreator
    static WorkloadState read(String name) {
        return StoredEnums.read(name, Unknown);
    }
}
