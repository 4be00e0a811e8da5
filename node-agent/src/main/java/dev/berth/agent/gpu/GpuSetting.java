package dev.berth.agent.gpu;

import java.util.List;

/** A setting of a GPU, with the unit of its value. */
public enum GpuSetting {
    /** The ceiling, in MHz. */
    GraphicsClock,
    /** The ceiling, in MHz. */
    MemoryClock,
    /** Milliwatts. */
    PowerLimit,
    /** 1 for on, 0 for off. */
    PersistenceMode;

    public static final List<GpuSetting> CLOCKS = List.of(GraphicsClock, MemoryClock);
}
