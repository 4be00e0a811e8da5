package dev.berth.operator.cache;

/**
 * What Berth needs to know of a Job.
 *
 * @param addsUpSuccesses it needs several completions and has no indexes, so one success counted twice would skip work
 */
public record JobRecord(boolean hasFailurePolicy, boolean addsUpSuccesses, boolean finished) {}
