package dev.berth.operator.state;

import dev.berth.api.Displacement;
import dev.berth.api.Names;
import dev.berth.api.Pin;
import dev.berth.api.PodRef;
import dev.berth.operator.fit.Footprint;
import java.time.Instant;
import java.util.Optional;

/**
 * A pod.
 *
 * @param boundTo the node that the scheduler has bound it to
 * @param deleteBy when its termination grace ends, if it is being deleted
 * @param berth the rest of it, if it is Berth's
 */
public record PodRecord(
        PodRef ref,
        String resourceVersion,
        Optional<String> boundTo,
        Phase phase,
        Optional<Instant> deleteBy,
        Footprint footprint,
        Optional<BerthPod> berth) {
    public enum Phase {
        Pending,
        Running,
        Succeeded,
        Failed
    }

    public boolean ended() {
        return phase == Phase.Succeeded || phase == Phase.Failed;
    }

    /** Neither ended nor being deleted. */
    public boolean live() {
        return !ended() && deleteBy.isEmpty();
    }

    public Optional<Pin> pin() {
        return berth.flatMap(BerthPod::pin);
    }

    public Optional<Displacement> displacement() {
        return berth.flatMap(BerthPod::displacement);
    }

    public boolean gated() {
        return berth.filter(pod -> pod.gates().contains(Names.SCHEDULING_GATE)).isPresent();
    }
}
