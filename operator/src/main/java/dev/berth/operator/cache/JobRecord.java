package dev.berth.operator.cache;

/**
 * A Job.
 *
 * @param hasFailurePolicy it has a {@code podFailurePolicy}
 */
public record JobRecord(boolean hasFailurePolicy) {}
