package dev.berth.api;

/** Where a GpuWorkload stands. */
public enum WorkloadState {
    Queued,
    Admitted,
    Running,
    Checkpointing,
    Suspended,
    Succeeded,
    Failed,
    Rejected;

    public boolean finished() {
        return this == Succeeded || this == Failed;
    }
}
