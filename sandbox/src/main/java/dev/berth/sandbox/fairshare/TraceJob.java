package dev.berth.sandbox.fairshare;

/** A job of a trace. Its times are in seconds. */
public record TraceJob(String name, String tenant, int gpus, long arrival, long duration) {}
