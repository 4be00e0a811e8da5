package dev.berth.api;

import com.fasterxml.jackson.annotation.JsonEnumDefaultValue;
import com.fasterxml.jackson.annotation.JsonFormat;

/** What a job is doing. */
@JsonFormat(with = JsonFormat.Feature.READ_UNKNOWN_ENUM_VALUES_USING_DEFAULT_VALUE)
public enum MlPhase {
    Idle,
    DataLoading,
    GpuCompute,
    NcclCollective,
    OptimizerStep,
    @JsonEnumDefaultValue
    Unknown
}
