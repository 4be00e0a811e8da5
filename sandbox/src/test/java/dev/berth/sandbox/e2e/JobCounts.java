package dev.berth.sandbox.e2e;

import static java.util.Objects.requireNonNullElse;

import io.fabric8.kubernetes.api.model.batch.v1.JobCondition;
import io.fabric8.kubernetes.api.model.batch.v1.JobStatus;
import java.util.Set;

/**
 * What the Job controller has counted.
 *
 * @param result Complete or Failed, and empty until the Job has ended
 */
record JobCounts(int succeeded, int failed, String result) {
    static final JobCounts NONE = new JobCounts(0, 0, "");

    static JobCounts of(JobStatus status) {
        return new JobCounts(
                requireNonNullElse(status.getSucceeded(), 0),
                requireNonNullElse(status.getFailed(), 0),
                status.getConditions().stream()
                        .map(JobCondition::getType)
                        .filter(Set.of("Complete", "Failed")::contains)
                        .findFirst()
                        .orElse(""));
    }
}
