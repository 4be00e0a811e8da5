package dev.berth.operator.eviction;

import dev.berth.api.DisruptionCause;
import dev.berth.api.GrantAnswer;
import dev.berth.operator.binding.TrackedGrant;
import dev.berth.operator.cache.GpuPod;
import java.time.Duration;
import java.time.Instant;
import java.util.EnumSet;
import java.util.Optional;
import java.util.Set;

/** Decides whether a pod that asks to be frozen is frozen, is evicted after all, or is left running. */
final class FreezeStateMachine {
    /** The reasons for which a pod need give up only its GPU memory. */
    private static final Set<DisruptionCause> CAUSES =
            EnumSet.of(DisruptionCause.Preempted, DisruptionCause.Idle, DisruptionCause.Suspended);

    /** This is long enough for an agent to restart, and for an open checkpoint to end. */
    private static final Duration START_TIMEOUT = Duration.ofMinutes(1);
    /** The agent has a shorter time-out of its own, which depends on the grant's size. */
    private static final Duration FREEZE_TIMEOUT = Duration.ofMinutes(15);

    /**
     * What is known of the pod.
     *
     * @param mayEvict something would create it again, or keep it suspended, if it were evicted for this reason
     * @param mustLeaveNode its preemptor needs more from it than GPU memory
     * @param requestedAt when this operator first saw the present request
     */
    record Facts(
            GpuPod pod,
            TrackedGrant grant,
            Optional<EvictionReason> reason,
            boolean mayEvict,
            boolean mustLeaveNode,
            Instant requestedAt) {}

    sealed interface Step {
        /** Freezing has nothing to do, and the eviction goes on for this reason. With none, the pod stays. */
        record Pass(Optional<EvictionReason> reason) implements Step {}

        record Request(EvictionReason reason) implements Step {}

        record Await(Instant until) implements Step {}

        /** The pod is no longer wanted frozen, and its memory has not gone to anybody. */
        record Cancel() implements Step {}

        /** The pod cannot be frozen, so it is evicted. */
        record Evict(EvictionReason reason, String why) implements Step {}

        /** The pod can be neither frozen nor evicted. */
        record LeaveRunning(String why) implements Step {}
    }

    private FreezeStateMachine() {}

    static Step next(Facts facts, Instant now) {
        TrackedGrant grant = facts.grant;
        EvictionReason reason = facts.reason.orElse(null);
        if (reason == null) {
            return grant.freeze().request().isPresent() && !grant.frozen() && !grant.isStuck()
                    ? new Step.Cancel()
                    : new Step.Pass(Optional.empty());
        }
        boolean beingEvicted = facts.pod.requests().eviction().isPresent() && facts.mayEvict;
        if (!CAUSES.contains(reason.cause()) || beingEvicted) {
            return new Step.Pass(facts.reason);
        }
        Instant deadline = facts.requestedAt.plus(
                grant.answer().filter(GrantAnswer::paused).isPresent() ? FREEZE_TIMEOUT : START_TIMEOUT);
        Optional<String> obstacle = findObstacle(facts, !now.isBefore(deadline));
        if (obstacle.isPresent()) {
            return facts.mayEvict ? new Step.Evict(reason, obstacle.get()) : new Step.LeaveRunning(obstacle.get());
        }
        if (grant.frozen()) {
            return new Step.Pass(Optional.empty());
        }
        return grant.freeze().request().isEmpty() ? new Step.Request(reason) : new Step.Await(deadline);
    }

    private static Optional<String> findObstacle(Facts facts, boolean timeIsUp) {
        TrackedGrant grant = facts.grant;
        if (facts.mustLeaveNode) {
            return Optional.of("The waiting work needs more of its node than GPU memory.");
        }
        if (grant.frozen()) {
            return Optional.empty();
        }
        if (grant.freeze().request().isEmpty()) {
            return grant.freeze().obstacle();
        }
        return grant.refusal()
                .or(() -> Optional.of("Its agent has not frozen it in time.").filter(_ -> timeIsUp || grant.isStuck()));
    }
}
