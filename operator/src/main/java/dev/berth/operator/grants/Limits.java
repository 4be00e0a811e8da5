package dev.berth.operator.grants;

import dev.berth.operator.fit.Selector;
import dev.berth.operator.planning.Strategy;
import dev.berth.operator.state.BerthPod;
import dev.berth.operator.state.PodRecord;
import java.time.Duration;
import java.time.Instant;
import java.util.Collections;
import java.util.List;

/**
 * The operator's settings that bear on a round.
 *
 * @param gpuNodes selects the nodes that get a GpuNode
 * @param releaseTimeout how long past its termination grace a pod's room is still expected to come free
 * @param bindTimeout how long the scheduler may fail to place a pinned pod
 */
public record Limits(
        Selector gpuNodes,
        Duration maxCheckpointGrace,
        Duration maxTerminationGrace,
        Strategy strategy,
        Duration releaseTimeout,
        Duration bindTimeout) {
    Duration checkpointGrace(BerthPod pod) {
        return pod.request().signal().isEmpty()
                ? Duration.ZERO
                : Collections.min(List.of(pod.request().checkpointGrace(), maxCheckpointGrace));
    }

    Duration terminationGrace(BerthPod pod) {
        return Collections.min(List.of(pod.terminationGrace(), maxTerminationGrace));
    }

    /** Ended, or being deleted with no more grace than a victim would get. */
    boolean isGoing(PodRecord pod, Instant now) {
        // The margin covers the API server's clock and its whole seconds.
        return pod.ended()
                || pod.deleteBy()
                        .filter(end ->
                                end.isBefore(now.plus(maxTerminationGrace).plusSeconds(5)))
                        .isPresent();
    }
}
