package dev.berth.agent.process;

import java.util.Optional;

/** Who a PID was when it was last seen in {@code /proc}. */
public record Identity(ProcessId id, String name, Optional<PodCgroup> cgroup) {}
