package dev.berth.agent.host;

import java.nio.file.Path;

/** The places in which the agent changes the node's own settings, and the journal from which it restores them. */
public record HostSettings(Path sysRoot, PodCgroups cgroups, Journal journal) {
    public HostSettings(Path sysRoot, Journal journal) {
        this(sysRoot, new PodCgroups(sysRoot), journal);
    }
}
