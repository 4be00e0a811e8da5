package dev.berth.agent.host;

/** Identifies one process for a whole boot. A PID can be reused, but not with the same start time. */
public record ProcessId(long pid, long startTicks) {}
