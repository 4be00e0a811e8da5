package dev.berth.agent.gpu;

import java.util.List;

/** A setting of a card, with the unit of its value. */
public enum Knob {
    /** The ceiling, in MHz. */
    GraphicsClock,
    /** The ceiling, in MHz. */
    MemoryClock,
    /** Milliwatts. */
    PowerLimit,
    /** 1 for on, 0 for off. */
    PersistenceMode;

    public static final List<Knob> CLOCKS = List.of(GraphicsClock, MemoryClock);
}
