package dev.berth.api;

import com.fasterxml.jackson.annotation.JsonCreator;

/** What holds a pod to its grant. */
public enum Enforcement {
    /** The driver refuses allocations past the grant. */
    Driver,
    /** Berth's preloaded library refuses them. */
    Library,
    /** Nothing refuses them, and the watchdog acts on a pod that passes its grant. */
    Watchdog;

    @JsonCreator
    static Enforcement read(String name) {
        return StoredEnums.read(name, Watchdog);
    }
}
