package dev.berth.agent.gpu;

import java.util.OptionalLong;

/** A process as the driver lists it. Some drivers do not say how much memory it holds. */
public record ProcessInfo(long pid, Kind kind, OptionalLong usedMiB) {
    public enum Kind {
        Compute,
        Graphics,
        Mps
    }
}
