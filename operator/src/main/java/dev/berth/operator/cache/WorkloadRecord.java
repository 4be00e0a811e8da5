package dev.berth.operator.cache;

import dev.berth.api.GpuWorkloadStatus;
import java.time.Instant;
import java.util.Optional;

/**
 * A GpuWorkload.
 *
 * @param mirrorOf the UID of the pod that it mirrors
 * @param jobSlot see {@link Names#JOB_SLOT}
 * @param checkpointRequest the ID of the checkpoint that a person last asked for
 * @param resumeRequest see {@link Names#RESUME_REQUEST}
 */
public record WorkloadRecord(
        String namespace,
        String name,
        String uid,
        String resourceVersion,
        long generation,
        Instant queuedAt,
        boolean suspended,
        boolean deleting,
        Optional<String> mirrorOf,
        Optional<String> jobSlot,
        Optional<String> checkpointRequest,
        Optional<String> resumeRequest,
        PodTemplate template,
        GpuWorkloadStatus status) {
    public WorkloadRecord {
        template = template.forCache();
    }

    /** The UID of its present pod. */
    public Optional<String> podUid() {
        return mirrorOf.or(() -> Optional.ofNullable(status.podUid()));
    }

    /** The UID of the Job whose pod it mirrors. */
    public Optional<String> jobUid() {
        return jobSlot.map(slot -> slot.split("/", -1)[1]);
    }

    public boolean wantsPod() {
        return !suspended && !deleting;
    }

    public boolean finished() {
        return status.state() != null && status.state().finished();
    }

    /** Whether the status names this pod as the present one. */
    public boolean names(GpuPod pod) {
        return pod.ref().name().equals(status.podName());
    }
}
