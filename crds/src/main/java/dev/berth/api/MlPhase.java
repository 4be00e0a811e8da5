package dev.berth.api;

import com.fasterxml.jackson.annotation.JsonCreator;

/** What a job is doing. */
public enum MlPhase {
    Idle,
    DataLoading,
    GpuCompute,
    NcclCollective,
    OptimizerStep,
    Unknown;

    @JsonCreator
    static MlPhase read(String name) {
        return StoredEnums.read(name, Unknown);
    }
}
