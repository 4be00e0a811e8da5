package dev.berth.operator.cache;

/** What Berth needs to know of a Job: whether it has a pod failure policy. */
public record JobRecord(boolean hasFailurePolicy) {}
