package dev.berth.operator.state;

import dev.berth.api.GpuWorkloadStatus;
import dev.berth.operator.planning.Rank;
import java.util.Optional;

/**
 * A GpuWorkload, without its template.
 *
 * @param mirrorOf the UID of the pod that it mirrors
 * @param checkpointRequest the ID of the checkpoint that a person last asked for
 */
public record WorkloadRecord(
        String namespace,
        String name,
        Rank rank,
        boolean suspended,
        boolean deleting,
        Optional<String> mirrorOf,
        Optional<String> checkpointRequest,
        GpuWorkloadStatus status) {
    /** The status reason while the API server refuses to create the pod. */
    public static final String POD_REFUSED = "PodRefused";

    public String uid() {
        return rank.uid();
    }
}
