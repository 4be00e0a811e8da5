package dev.berth.agent.gpu;

import java.util.Locale;

/** Why a card takes no new grants. */
public enum Unavailable {
    NVML_QUERY_FAILED,
    NVML_TIMEOUT,
    GPU_LOST,
    DRIVER_NOT_LOADED,
    DRIVER_RELOADED,
    FATAL_XID,
    ECC_ERRORS,
    MIG_ENABLED,
    CORDONED,
    UNMANAGED,
    MEMORY_NOT_SUPPORTED,
    DEVICE_PLUGIN;

    /** As it is spelled in a status. */
    public String code() {
        return name().toLowerCase(Locale.ROOT);
    }
}
