package dev.berth.operator.cache;

import dev.berth.api.PodRef;
import dev.berth.operator.placement.filter.PodInfo;
import java.time.Instant;
import java.util.Optional;

/** What the operator keeps of a pod. */
public sealed interface PodRecord permits PodRecord.Other, GpuPod {
    enum Phase {
        Pending,
        Running,
        Succeeded,
        Failed
    }

    /**
     * A pod that is not Berth's.
     *
     * @param nominatedTo the node on which kube-scheduler keeps room for it while its victims leave
     */
    record Other(
            PodRef ref,
            Optional<String> boundTo,
            Optional<String> nominatedTo,
            Phase phase,
            Optional<Instant> deleteBy,
            PodInfo info,
            Optional<GangRef> gang)
            implements PodRecord {}

    PodRef ref();

    default Optional<String> ownerUid() {
        return Optional.ofNullable(ref().owner());
    }

    /** The node that kube-scheduler has bound it to. */
    Optional<String> boundTo();

    Phase phase();

    /** When its termination grace ends, if it is being deleted. */
    Optional<Instant> deleteBy();

    PodInfo info();

    Optional<GangRef> gang();

    default boolean ended() {
        return phase() == Phase.Succeeded || phase() == Phase.Failed;
    }

    /** It has not ended, and is not being deleted. */
    default boolean live() {
        return !ended() && deleteBy().isEmpty();
    }

    default Optional<GpuPod> asGpuPod() {
        return this instanceof GpuPod pod ? Optional.of(pod) : Optional.empty();
    }
}
