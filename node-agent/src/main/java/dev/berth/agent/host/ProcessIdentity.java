package dev.berth.agent.host;

import java.util.Optional;

/** The process that had a PID when it was last seen in {@code /proc}. */
public record ProcessIdentity(ProcessId id, String name, Optional<PodCgroup> cgroup) {}
