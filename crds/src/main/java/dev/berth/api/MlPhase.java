package dev.berth.api;

/** What a job is doing. */
public enum MlPhase {
    Idle,
    DataLoading,
    GpuCompute,
    NcclCollective,
    OptimizerStep,
    Unknown
}
