package dev.berth.operator.cache;

import java.time.Instant;
import java.util.Optional;

/**
 * What Berth needs to know of a Job.
 *
 * @param addsUpSuccesses it needs several completions and has no indexes, so one success counted twice would skip work
 * @param completions empty if its pods work until one of them succeeds
 * @param finishedCompletions those that have succeeded, and the indexes that have failed for good
 * @param startedAt when it was started or last resumed
 * @param completedAt empty unless it has ended in success
 */
public record JobRecord(
        String namespace,
        String uid,
        boolean hasFailurePolicy,
        boolean addsUpSuccesses,
        boolean finished,
        Optional<Integer> completions,
        int finishedCompletions,
        Optional<Instant> startedAt,
        Optional<Instant> completedAt) {}
