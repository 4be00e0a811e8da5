package dev.berth.sandbox.simulation;

import java.util.ArrayList;
import java.util.List;
import java.util.function.Predicate;

/** One piece of work, which outlives its pods. The replicas of a ReplicaSet share one that never finishes. */
final class Work {
    final Submission submission;
    final List<PodHistory> pods = new ArrayList<>();
    int savedStep;
    int runs;
    /** The latest run that did the last step, or null. */
    Program finishedBy;
    /** Its Job has counted it as a completion. */
    boolean counted;

    Work(Submission submission) {
        this.submission = submission;
    }

    /** Whether it should run and has fewer pods than it needs, counting those that pass the test. */
    boolean lacks(Predicate<PodHistory> counts) {
        return submission.wanted() && !counted && pods.stream().filter(counts).count() < submission.replicas;
    }
}
