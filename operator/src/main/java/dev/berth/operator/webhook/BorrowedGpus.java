package dev.berth.operator.webhook;

import static java.util.Objects.requireNonNullElse;

import dev.berth.api.GpuWorkload;
import dev.berth.api.WorkloadState;
import dev.berth.operator.cache.ClusterCache;
import dev.berth.operator.cache.PodTemplate;
import dev.berth.request.GpuRequest;
import dev.berth.request.RequestKey;
import java.util.Optional;

/** Keeps a team from making work that runs on borrowed GPUs impossible to reclaim. */
final class BorrowedGpus {
    private BorrowedGpus() {}

    /** Why this edit of a GpuWorkload is refused. */
    static Optional<String> problem(ClusterCache cache, String namespace, GpuWorkload before, GpuWorkload after) {
        boolean runs = before.getStatus() != null
                && before.getStatus().node() != null
                && !requireNonNullElse(before.getStatus().state(), WorkloadState.Queued)
                        .finished();
        if (!runs || !isPreemptible(before) || isPreemptible(after)) {
            return Optional.empty();
        }
        return cache.queueOf(namespace)
                .flatMap(cache.queues()::named)
                .filter(queue -> queue.status().usedGpus()
                        > requireNonNullElse(queue.spec().guarantee(), Double.POSITIVE_INFINITY))
                .map(queue -> RequestKey.PREEMPTIBLE.field() + " cannot become false while the GpuQueue " + queue.name()
                        + " holds more than its guarantee; suspend the workload first");
    }

    private static boolean isPreemptible(GpuWorkload workload) {
        return PodTemplate.of(workload.getSpec())
                .request()
                .flatMap(GpuRequest::preemptible)
                .orElse(true);
    }
}
