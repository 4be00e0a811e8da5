package dev.berth.operator.workload;

import dev.berth.api.Conditions;
import dev.berth.api.DisruptionCause;
import dev.berth.api.GpuWorkloadStatus;
import dev.berth.api.WorkloadState;
import dev.berth.operator.cache.GpuPod;
import dev.berth.operator.cache.WorkloadRecord;
import java.time.Duration;
import java.time.Instant;
import java.util.Optional;

/** The status of a GpuWorkload that mirrors somebody else's pod. */
final class MirrorStatus {
    private static final String POD_DELETED = "PodDeleted";
    private static final Duration KEPT = Duration.ofHours(1);

    private MirrorStatus() {}

    static GpuWorkloadStatus next(WorkloadRecord mirror, ObservedPod observed, Instant now) {
        StatusBuilder status = new StatusBuilder(mirror.status(), now);
        if (!status.state().finished()) {
            status.updateFrom(observed, mirror.checkpointRequest());
            describe(observed, status);
        }
        status.updateVacancy(observed);
        return status.build(
                mirror.generation(),
                observed.exists()
                        ? Optional.empty()
                        : Optional.of(Conditions.next(
                                mirror.status().conditions(),
                                POD_DELETED,
                                true,
                                POD_DELETED,
                                "This mirror is kept for an hour.",
                                now)));
    }

    private static void describe(ObservedPod observed, StatusBuilder status) {
        boolean unfinished = observed.verdict() instanceof ExitVerdict.Interrupted
                || observed.verdict() instanceof ExitVerdict.Unseen;
        Optional<GpuWorkloadStatus.Eviction> eviction = status.eviction().filter(_ -> unfinished);
        if (eviction.isPresent()) {
            DisruptionCause cause = eviction.get().cause();
            status.countPreemption();
            status.setState(
                    WorkloadState.Failed,
                    cause.name(),
                    eviction.get().detail()
                            + (eviction.get().owner() == null || cause == DisruptionCause.VramOverrun
                                    ? ""
                                    : " Its controller's next pod takes its place in the queue."));
        } else if (!unfinished
                || (observed.exists() && observed.pod().filter(GpuPod::ended).isEmpty())) {
            observed.describe(status);
        } else if (observed.verdict() instanceof ExitVerdict.Interrupted interrupted) {
            status.setState(
                    WorkloadState.Failed,
                    observed.pod()
                                    .filter(pod ->
                                            observed.exists() && pod.deleteBy().isEmpty())
                                    .isPresent()
                            ? "PodFailed"
                            : POD_DELETED,
                    interrupted.detail());
        } else {
            status.setState(WorkloadState.Failed, POD_DELETED, "The pod was deleted, and nobody saw how it ended.");
        }
    }

    /** When the mirror is to be deleted, once its pod has gone. */
    static Optional<Instant> expiry(GpuWorkloadStatus status) {
        return podGoneSince(status).map(time -> time.plus(KEPT));
    }

    static Optional<Instant> podGoneSince(GpuWorkloadStatus status) {
        return Conditions.find(status.conditions(), POD_DELETED)
                .map(condition -> Instant.parse(condition.getLastTransitionTime()));
    }
}
