package dev.berth.operator.workload;

import static java.util.Objects.requireNonNullElse;

import dev.berth.api.Alarm;
import dev.berth.api.CheckpointReport;
import dev.berth.api.DisruptionCause;
import dev.berth.api.GrantAnswer;
import dev.berth.api.PodExit;
import dev.berth.api.PodRequests;
import dev.berth.operator.cache.GpuPod;
import dev.berth.operator.cache.PodRecord;
import java.time.Instant;
import java.util.Optional;

/** Decides what a pod's end means. Where finished and unfinished work cannot be told apart, it is unfinished. */
final class ExitRules {
    private static final ExitVerdict DELETED =
            new ExitVerdict.Interrupted(DisruptionCause.Deleted, "The pod was deleted before it finished.");

    /** Which the operator saw first: the pod's end, or its deletion. */
    enum FirstSeen {
        NEITHER,
        END,
        DELETION,
        /** The watch skipped versions, and showed both at once or only that the pod had gone. */
        BOTH;

        static FirstSeen of(GpuPod pod) {
            if (pod.ended()) {
                return pod.deleteBy().isEmpty() ? END : BOTH;
            }
            return pod.live() ? NEITHER : DELETION;
        }
    }

    /**
     * What is known of a pod.
     *
     * @param pod the version that showed its end or its deletion, or else the last one seen
     * @param awaitAgentUntil present while its agent may still report how it ended
     */
    record Evidence(
            FirstSeen first,
            Optional<GpuPod> pod,
            Optional<GrantAnswer> answer,
            Optional<PodExit> exit,
            Optional<Instant> awaitAgentUntil) {}

    private ExitRules() {}

    static ExitVerdict judge(Evidence evidence) {
        if (evidence.first == FirstSeen.NEITHER) {
            return new ExitVerdict.Live();
        }
        if (evidence.first == FirstSeen.DELETION) {
            return namedCause(evidence, false).orElse(DELETED);
        }
        Optional<GpuPod> ended = evidence.pod.filter(_ -> evidence.first == FirstSeen.END);
        if (ended.filter(pod -> pod.health().disrupted()).isPresent()) {
            return namedCause(evidence, false)
                    .orElseGet(() -> new ExitVerdict.Interrupted(
                            DisruptionCause.Deleted,
                            "The cluster stopped the pod. "
                                    + ended.get().health().trouble().orElse("")));
        }
        // The signal to another rank can end this one in any way, and this pod's agent knows nothing of that.
        if (evidence.pod
                .filter(pod -> mayFollowSignalToGang(pod, evidence.answer))
                .isPresent()) {
            return namedCause(evidence, true).orElseThrow();
        }
        Optional<GpuPod> trusted = ended.filter(pod -> !mayFollowSignal(pod, evidence.answer));
        if (trusted.filter(pod -> pod.phase() == PodRecord.Phase.Succeeded).isPresent()) {
            return new ExitVerdict.Finished(true);
        }
        if (evidence.exit.isPresent()) {
            return reported(evidence, evidence.exit.get());
        }
        // Even a plain failure waits for the agent, because the kubelet may report it before the agent reports a dead
        // GPU.
        if (evidence.awaitAgentUntil.isPresent()) {
            return new ExitVerdict.Undecided(evidence.awaitAgentUntil.get());
        }
        if (trusted.isPresent()) {
            return new ExitVerdict.Finished(false);
        }
        boolean neverStarted = evidence.pod.filter(pod -> pod.pin().isEmpty()).isPresent();
        return namedCause(evidence, true).orElse(neverStarted ? DELETED : new ExitVerdict.Unseen());
    }

    private static ExitVerdict reported(Evidence evidence, PodExit exit) {
        if (exit.result() != PodExit.Result.Interrupted) {
            return new ExitVerdict.Finished(exit.result() == PodExit.Result.Succeeded);
        }
        return namedCause(evidence, false)
                .or(() -> Optional.ofNullable(exit.cause())
                        .filter(cause -> cause != DisruptionCause.Deleted)
                        .map(cause -> new ExitVerdict.Interrupted(cause, requireNonNullElse(exit.detail(), ""))))
                .orElse(DELETED);
    }

    private static boolean mayFollowSignalToGang(GpuPod pod, Optional<GrantAnswer> answer) {
        boolean checkpointing = pod.requests()
                .checkpoint()
                .filter(request -> request.cause() == DisruptionCause.CheckpointRequested && !request.closed())
                .isPresent();
        return pod.gang().isPresent()
                && (pod.requests().eviction().isPresent() || (checkpointing && mayFollowSignal(pod, answer)));
    }

    private static boolean mayFollowSignal(GpuPod pod, Optional<GrantAnswer> answer) {
        return pod.namesSignal()
                && pod.requests()
                        .id()
                        .filter(id -> answer.flatMap(given -> given.reportOn(id))
                                        .filter(CheckpointReport::resolved)
                                        .isEmpty()
                                || pod.requests().eviction().isPresent())
                        .isPresent();
    }

    /** An alarm goes before the request, because the peak of a pod over its grant may have risen since. */
    private static Optional<ExitVerdict> namedCause(Evidence evidence, boolean orCheckpoint) {
        Optional<PodRequests> requests = evidence.pod
                .map(GpuPod::requests)
                .filter(each -> each.eviction().isPresent() || (orCheckpoint && !each.isEmpty()));
        return evidence.answer
                .map(GrantAnswer::alarm)
                .filter(Alarm::endsPod)
                .<ExitVerdict>map(alarm -> new ExitVerdict.Interrupted(alarm.cause(), alarm.detail()))
                .or(() -> requests.map(each -> new ExitVerdict.Interrupted(
                        each.cause().orElseThrow(), each.detail().orElseThrow())));
    }
}
