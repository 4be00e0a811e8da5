package dev.berth.api;

/** The values of a GpuWorkload's {@code status.reason} that concern freezing. A frozen pod that waits has its wait reason. */
public final class FreezeReasons {
    public static final String FREEZING = "Freezing";
    public static final String SUSPENDED = "Suspended";
    public static final String IDLE = "Idle";
    public static final String THAWING = "Thawing";
    public static final String THAW_FAILED = "ThawFailed";
    /** The pod should be suspended, but it cannot be frozen and nothing else may end it. */
    public static final String REFUSED = "FreezeRefused";

    private FreezeReasons() {}
}
