package dev.berth.operator.binding;

import dev.berth.operator.cache.GpuPod;
import dev.berth.operator.placement.filter.Selector;
import dev.berth.operator.scheduler.Strategy;
import dev.berth.request.GpuRequest;
import java.time.Duration;
import java.time.Instant;
import java.util.Collections;
import java.util.List;
import java.util.Optional;

/**
 * The operator's settings that bear on grants and evictions.
 *
 * @param gpuNodes selects the nodes that get a GpuNode
 * @param releaseTimeout how long past its termination grace a pod's memory is still expected to come free
 * @param bindTimeout how long kube-scheduler may refuse a pinned pod
 */
public record SchedulerConfig(
        Selector gpuNodes,
        Duration maxCheckpointGrace,
        Duration maxTerminationGrace,
        Strategy strategy,
        Duration releaseTimeout,
        Duration bindTimeout,
        Injection injection) {
    public Duration checkpointGrace(GpuPod pod) {
        return checkpointGrace(pod.request());
    }

    public Duration checkpointGrace(GpuRequest request) {
        return request.signal().isPresent()
                ? Collections.min(List.of(request.checkpointGrace(), maxCheckpointGrace))
                : Duration.ZERO;
    }

    public Duration terminationGrace(GpuPod pod) {
        return Collections.min(List.of(pod.terminationGrace(), maxTerminationGrace));
    }

    /** From when a deleted pod has no more time left than a victim would get. */
    public Optional<Instant> leavingFrom(GpuPod pod) {
        // The margin covers the API server's clock and its whole seconds.
        return pod.deleteBy()
                .map(end -> end.minus(maxTerminationGrace)
                        .minus(checkpointGrace(pod))
                        .minusSeconds(5));
    }
}
