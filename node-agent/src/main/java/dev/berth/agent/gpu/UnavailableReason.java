package dev.berth.agent.gpu;

import java.util.Locale;

/** Why a GPU takes no new grants. */
public enum UnavailableReason {
    NVML_QUERY_FAILED,
    NVML_TIMEOUT,
    GPU_LOST,
    DRIVER_NOT_LOADED,
    DRIVER_RELOADED,
    FATAL_XID,
    ECC_ERRORS,
    DRAIN_AND_RESET,
    RESET_REQUIRED,
    REBOOT_REQUIRED,
    /** The agent has closed the GPU so that it can be reset. The status gives the fault's reason instead. */
    CLOSED_FOR_RESET,
    COMPUTE_PROHIBITED,
    /** An unmanaged process holds the one context that the GPU's compute mode allows. */
    EXCLUSIVE_PROCESS,
    MIG_ENABLED,
    CORDONED,
    UNMANAGED,
    MEMORY_NOT_SUPPORTED,
    DEVICE_PLUGIN,
    DRIVER_UPGRADE,
    /** The agent is proving the cap on this driver, which takes a few seconds. */
    CAP_CHECK,
    /** The agent is proving on this GPU that the driver can freeze a process, which takes a few seconds. */
    FREEZE_CHECK,
    PLUGIN_NOT_REGISTERED,
    /** No CDI spec names the GPU, and the agent has found nothing from which to write one. */
    NO_CDI_DEVICE;

    /** Returns the reason as a status spells it. */
    public String code() {
        return name().toLowerCase(Locale.ROOT);
    }
}
