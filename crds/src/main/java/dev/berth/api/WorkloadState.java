package dev.berth.api;

import com.fasterxml.jackson.annotation.JsonEnumDefaultValue;
import com.fasterxml.jackson.annotation.JsonFormat;

/** Where a GpuWorkload stands. */
@JsonFormat(with = JsonFormat.Feature.READ_UNKNOWN_ENUM_VALUES_USING_DEFAULT_VALUE)
public enum WorkloadState {
    Queued,
    Admitted,
    Running,
    Checkpointing,
    Suspended,
    Succeeded,
    Failed,
    Rejected,
    /** A newer release wrote a value that this one does not know. It is never written. */
    @JsonEnumDefaultValue
    Unknown;

    public boolean finished() {
        return this == Succeeded || this == Failed;
    }
}
