package dev.berth.operator.story;

import dev.berth.api.Conditions;
import dev.berth.api.DisruptionCause;
import dev.berth.api.GpuWorkloadStatus;
import dev.berth.api.WorkloadState;
import java.time.Duration;
import java.time.Instant;
import java.util.Optional;

/** A GpuWorkload that only tells of somebody else's pod. */
public final class MirrorStory {
    private static final String POD_DELETED = "PodDeleted";
    private static final Duration KEPT = Duration.ofHours(1);

    private MirrorStory() {}

    /** {@code sighting} may be empty only if the pod surely does not exist. */
    public static GpuWorkloadStatus next(
            GpuWorkloadStatus previous, long generation, Optional<Sighting> sighting, Instant now) {
        Draft draft = new Draft(previous, now);
        if (!draft.state().finished()) {
            sighting.ifPresent(seen -> draft.follows(seen.pod(), seen.answer()));
            boolean over = sighting.filter(seen -> seen.pod().live()).isEmpty();
            Optional<GpuWorkloadStatus.Displaced> displaced = draft.displacement();
            if (over && displaced.isPresent()) {
                draft.countPreemption();
                draft.say(
                        WorkloadState.Failed,
                        displaced.get().cause().name(),
                        displaced.get().detail()
                                + (displaced.get().owner() == null
                                                || displaced.get().cause() == DisruptionCause.VramOverrun
                                        ? ""
                                        : " Its controller's next pod takes its place in the queue."));
            } else {
                sighting.ifPresentOrElse(
                        seen -> seen.describe(draft),
                        () -> draft.say(WorkloadState.Failed, POD_DELETED, "The pod was deleted before it finished."));
            }
        }
        return draft.build(
                generation,
                sighting.isPresent()
                        ? Optional.empty()
                        : Optional.of(Conditions.next(
                                previous.conditions(),
                                POD_DELETED,
                                true,
                                POD_DELETED,
                                "This mirror is kept for an hour.",
                                now)));
    }

    /** When the mirror is to be deleted, once its pod has gone. */
    public static Optional<Instant> expiry(GpuWorkloadStatus status) {
        return Conditions.find(status.conditions(), POD_DELETED)
                .map(condition ->
                        Instant.parse(condition.getLastTransitionTime()).plus(KEPT));
    }
}
