package dev.berth.operator.story;

import dev.berth.api.GpuWorkloadStatus;
import dev.berth.api.WorkloadState;
import dev.berth.operator.state.PodRecord;
import dev.berth.operator.state.WorkloadRecord;
import dev.berth.request.RequestKey;
import dev.berth.request.RequestParser;
import java.time.Instant;
import java.util.Map;
import java.util.Optional;

/** A GpuWorkload with a template: it has one pod at a time, and a new one whenever the last did not end by itself. */
public final class OwnStory {
    /**
     * What the GpuWorkload asks for.
     *
     * @param hash changes with anything in the spec but {@code suspend}
     * @param problem why no pod can be made from it
     */
    public record Ask(
            String name,
            String uid,
            long generation,
            Map<RequestKey, String> request,
            boolean suspended,
            String hash,
            Optional<String> problem) {}

    public enum Then {
        NOTHING,
        /** Create the pod that the status names, once the status is stored. */
        CREATE_POD,
        DELETE_POD
    }

    public record Step(GpuWorkloadStatus status, Then then) {}

    private OwnStory() {}

    /** {@code sighting} is the pod that the status names; it may be empty only if that pod surely does not exist. */
    public static Step next(Ask ask, GpuWorkloadStatus previous, Optional<Sighting> sighting, Instant now) {
        Draft draft = new Draft(previous, now);
        Then then = decide(ask, previous, sighting, draft);
        return new Step(draft.build(ask.generation(), Optional.empty()), then);
    }

    /** The status after the API server has refused to create the pod. */
    public static GpuWorkloadStatus refused(Ask ask, GpuWorkloadStatus previous, String why, Instant now) {
        Draft draft = new Draft(previous, now);
        draft.sayQueued(WorkloadRecord.POD_REFUSED, "The pod could not be created, and is tried again: " + why);
        return draft.build(ask.generation(), Optional.empty());
    }

    private static Then decide(Ask ask, GpuWorkloadStatus previous, Optional<Sighting> sighting, Draft draft) {
        if (draft.state().finished()) {
            // A changed spec gives failed work another try.
            if (draft.state() == WorkloadState.Succeeded || ask.hash().equals(previous.specHash())) {
                return Then.NOTHING;
            }
            draft.losesPod();
        } else if (sighting.isPresent() || previous.podUid() != null) {
            sighting.ifPresent(seen -> draft.follows(seen.pod(), seen.answer()));
            if (sighting.isPresent() && !isInterrupted(sighting.get().pod())) {
                PodRecord pod = sighting.get().pod();
                sighting.get().describe(draft);
                boolean outdated =
                        ask.suspended() || !pod.berth().orElseThrow().specHash().equals(Optional.of(ask.hash()));
                return pod.gated() && !pod.ended() && outdated ? Then.DELETE_POD : Then.NOTHING;
            }
            if (draft.failIfOverrun()) {
                return Then.NOTHING;
            }
            draft.countPreemption();
            draft.losesPod();
        }
        return withoutPod(ask, previous, draft);
    }

    /** An exit that follows a request to step aside, or a deletion, says nothing of whether the work is done. */
    private static boolean isInterrupted(PodRecord pod) {
        boolean disrupted = pod.ended() && pod.berth().orElseThrow().health().disrupted();
        return pod.deleteBy().isPresent()
                || disrupted
                || (pod.ended() && pod.displacement().isPresent());
    }

    private static Then withoutPod(Ask ask, GpuWorkloadStatus previous, Draft draft) {
        if (ask.problem().isPresent()) {
            draft.losesPod();
            draft.failsOn(ask.hash());
            draft.say(WorkloadState.Failed, "InvalidSpec", ask.problem().get());
            return Then.NOTHING;
        }
        draft.asks(RequestParser.parse(ask.request(), RequestKey::field), ask.hash());
        if (ask.suspended()) {
            draft.losesPod();
            draft.say(WorkloadState.Suspended, "Suspended", "Set spec.suspend to false to queue it again.");
            return Then.NOTHING;
        }
        if (draft.podName().isEmpty()) {
            draft.startsAttempt(attempt -> PodNames.of(ask.name(), ask.uid(), attempt));
            draft.sayQueued(
                    draft.build(0, Optional.empty()).preemptions() > previous.preemptions() ? "Preempted" : "Pending",
                    "Waits for its turn.");
        }
        return Then.CREATE_POD;
    }
}
