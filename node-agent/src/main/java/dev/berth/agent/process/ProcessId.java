package dev.berth.agent.process;

/** One process for all of a boot. PIDs are reused, but not with the same start time. */
public record ProcessId(long pid, long startTicks) {}
