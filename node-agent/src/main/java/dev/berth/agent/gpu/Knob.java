package dev.berth.agent.gpu;

/** A setting of a card, with the unit of its value. */
public enum Knob {
    /** The ceiling, in MHz. */
    GraphicsClock,
    /** The ceiling, in MHz. */
    MemoryClock,
    /** Milliwatts. */
    PowerLimit,
    /** 1 for on, 0 for off. */
    PersistenceMode
}
