package dev.berth.sandbox.chaos;

import dev.berth.sandbox.hardware.Card;
import java.util.List;
import java.util.Set;

/**
 * All that the judge is told.
 *
 * @param runs of the tasks, and under other names those of foreign processes
 * @param deleted the tasks that have had a pod deleted by force
 * @param before the cards before any work
 * @param grants and {@code gates} are those that the API server still holds
 */
record Evidence(
        List<Task> tasks,
        List<Run> runs,
        Set<String> deleted,
        long kubeletPid,
        List<Card> before,
        List<Card> after,
        List<String> grants,
        List<String> gates) {}
