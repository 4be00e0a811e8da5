package dev.berth.operator.binding;

import dev.berth.api.DisruptionCause;
import dev.berth.api.Grant;
import dev.berth.api.GrantAnswer;
import dev.berth.operator.cache.GpuPod;
import dev.berth.request.Comparables;
import java.time.Duration;
import java.time.Instant;
import java.util.Optional;
import org.jspecify.annotations.Nullable;

/** Works out the next state of a grant from its pod, the agent's answer and the time. */
final class GrantStateMachine {
    static final Duration STEP_TIMEOUT = Duration.ofSeconds(10);
    /** The API server ends every request within a minute. */
    private static final Duration WITHDRAW_TIMEOUT = Duration.ofSeconds(65);
    /** Longer than kube-scheduler waits for a volume. */
    private static final Duration NO_SCHEDULER_TIMEOUT = Duration.ofMinutes(15);

    private static final Duration EVICTION_TIMEOUT = Duration.ofMinutes(2);

    /**
     * What is known of a grant.
     *
     * @param pod empty if the pod has gone
     * @param awaitsGang the pod's gang does not have all its grants accepted yet
     * @param ungating how the attempts to ungate the pod have gone so far
     */
    record Facts(
            Grant grant,
            String node,
            Optional<GpuPod> pod,
            Optional<GrantAnswer> answer,
            boolean agentUnresponsive,
            boolean awaitsGang,
            UngateAttempts.Progress ungating) {}

    private final SchedulerConfig config;

    GrantStateMachine(SchedulerConfig config) {
        this.config = config;
    }

    /** {@code last} is null for a grant that has just become known. */
    GrantState next(@Nullable GrantState last, Facts facts, Instant now) {
        GpuPod pod = facts.pod.filter(each -> needs(each, facts)).orElse(null);
        if (pod != null && !pod.gated()) {
            return pinned(last, pod, now);
        }
        if (pod == null || (last != null && !last.inForce())) {
            return releasing(last, now);
        }
        if (last instanceof GrantState.Withdrawing) {
            return isOver(last, now) ? releasing(last, now) : last;
        }
        return gated(last, facts, now);
    }

    private static boolean needs(GpuPod pod, Facts facts) {
        if (pod.gated()) {
            return pod.live()
                    && pod.epoch() <= facts.grant.epoch()
                    && facts.answer.map(GrantAnswer::accepted).orElse(true);
        }
        return !pod.ended() && pod.pin().orElseThrow().grantId().equals(facts.grant.id());
    }

    private static GrantState gated(@Nullable GrantState last, Facts facts, Instant now) {
        if (facts.answer.isEmpty()) {
            GrantState proposed =
                    last instanceof GrantState.Proposed ? last : new GrantState.Proposed(now.plus(STEP_TIMEOUT));
            return facts.agentUnresponsive || isOver(proposed, now)
                    ? withdrawing("the agent on " + facts.node + " does not answer", now)
                    : proposed;
        }
        if (facts.awaitsGang) {
            return new GrantState.AwaitingGang();
        }
        if (!(last instanceof GrantState.Accepted)) {
            return new GrantState.Accepted(now.plus(STEP_TIMEOUT));
        }
        GrantState accepted = new GrantState.Accepted(
                Comparables.max(last.until(), facts.ungating.since().plus(STEP_TIMEOUT)));
        return isOver(accepted, now)
                ? withdrawing(
                        "the pod could not be ungated: "
                                + facts.ungating.error().orElse("the API server did not answer in time"),
                        now)
                : accepted;
    }

    static GrantState withdrawing(String why, Instant now) {
        return new GrantState.Withdrawing(now.plus(WITHDRAW_TIMEOUT), why);
    }

    private GrantState pinned(@Nullable GrantState last, GpuPod pod, Instant now) {
        Instant leavingFrom = config.leavingFrom(pod).orElse(GrantState.NEVER);
        // A preemption can still be cancelled, so its victim is leaving only once it is deleted.
        Optional<Instant> expectedBy = !leavingFrom.isAfter(now)
                ? pod.deleteBy().map(end -> end.plus(config.releaseTimeout()))
                : pod.requests()
                        .eviction()
                        .filter(request -> request.cause() != DisruptionCause.Preempted)
                        .map(request -> Instant.ofEpochMilli(request.deadline())
                                .plus(config.checkpointGrace(pod))
                                .plus(EVICTION_TIMEOUT));
        if (expectedBy.isPresent()) {
            return expectedBy.get().isAfter(now)
                    ? new GrantState.Leaving(expectedBy.get())
                    : new GrantState.Stuck(false);
        }
        if (pod.boundTo().isPresent()) {
            return new GrantState.Bound(leavingFrom);
        }
        boolean refused = pod.health().unschedulable().isPresent();
        GrantState ungated = last instanceof GrantState.Ungated known && known.refusedByScheduler() == refused
                ? known
                : new GrantState.Ungated(now.plus(refused ? config.bindTimeout() : NO_SCHEDULER_TIMEOUT), refused);
        return last instanceof GrantState.Unbindable || isOver(ungated, now) ? new GrantState.Unbindable() : ungated;
    }

    private GrantState releasing(@Nullable GrantState last, Instant now) {
        if (last == null || last.inForce()) {
            return new GrantState.Releasing(now.plus(config.releaseTimeout()));
        }
        return isOver(last, now) ? new GrantState.Stuck(true) : last;
    }

    private static boolean isOver(GrantState state, Instant now) {
        return !state.until().isAfter(now);
    }
}
