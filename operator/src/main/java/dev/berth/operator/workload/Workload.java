package dev.berth.operator.workload;

import dev.berth.api.GpuWorkload;
import dev.berth.operator.cache.GpuPod;
import java.time.Instant;
import java.util.Optional;

/**
 * The unit of queueing. A GpuWorkload is one, and so is each series of pods that a controller creates to replace one
 * another. Its key and its age outlive any one pod.
 *
 * @param key the UID of the GpuWorkload, or else of the workload's first pod
 * @param predecessor the UID of the pod that the present one replaces, unless a GpuWorkload controls them
 */
public record Workload(String key, Instant queuedAt, Optional<String> predecessor) {
    /** The workload that the pod's own annotations name. */
    static Workload of(GpuPod pod) {
        GpuPod.Lineage lineage = pod.lineage();
        String key = lineage.isOwnedBy(GpuWorkload.KIND)
                ? lineage.owner().orElseThrow().uid()
                : lineage.workloadId().orElse(pod.uid());
        return new Workload(key, lineage.queuedAt(), lineage.replaces());
    }
}
