package dev.berth.operator.binding;

import dev.berth.operator.cache.GpuPod;
import dev.berth.operator.node.GpuInjection;
import dev.berth.operator.placement.filter.Selector;
import dev.berth.operator.scheduler.SchedulingStrategy;
import dev.berth.request.Comparables;
import dev.berth.request.GpuRequest;
import java.time.Duration;
import java.time.Instant;
import java.util.Optional;

/**
 * The operator's settings that bear on grants and evictions.
 *
 * @param gpuNodes selects the nodes that get a GpuNode
 * @param releaseTimeout how long past its termination grace a pod's memory is still expected to come free
 * @param bindTimeout how long kube-scheduler may refuse a pinned pod
 * @param gangTimeout how long a gang may run with fewer pods than its minimum
 */
public record SchedulerConfig(
        Selector gpuNodes,
        Duration maxCheckpointGrace,
        Duration maxTerminationGrace,
        SchedulingStrategy strategy,
        Duration releaseTimeout,
        Duration bindTimeout,
        Duration gangTimeout,
        GpuInjection injection) {
    public Duration checkpointGrace(GpuPod pod) {
        return checkpointGrace(pod.request());
    }

    public Duration checkpointGrace(GpuRequest request) {
        return request.signal().isPresent()
                ? Comparables.min(request.checkpointGrace(), maxCheckpointGrace)
                : Duration.ZERO;
    }

    public Duration terminationGrace(GpuPod pod) {
        return Comparables.min(pod.terminationGrace(), maxTerminationGrace);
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
