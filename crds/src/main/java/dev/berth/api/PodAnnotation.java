package dev.berth.api;

import dev.berth.request.RequestKey;
import java.util.Map;
import java.util.Optional;

/** The annotations that only Berth writes on a pod. */
public enum PodAnnotation {
    ASSIGNED_GPUS("assigned-gpus", "UUIDs of the granted GPUs, comma-separated."),
    ASSIGNED_NODE("assigned-node", "The node that the pod is pinned to."),
    ASSIGNED_MIB("assigned-mib", "MiB granted on each GPU, in the order of assigned-gpus."),
    GRANT_ID("grant-id", "The grant under which the pod was ungated."),
    GRANT_EPOCH("grant-epoch", "Raised to withdraw the grants proposed so far; absent means 0."),
    VISIBLE_DEVICES("visible-devices", "The source of NVIDIA_VISIBLE_DEVICES."),
    VRAM_MIB("granted-mib", "The source of BERTH_VRAM_MIB: the smallest of the pod's grants on its GPUs."),
    VRAM_FRACTION("granted-fraction", "The source of BERTH_VRAM_FRACTION."),
    CLAIM("claim", "The name of the pod's ResourceClaim, if it gets its GPUs by DRA."),
    ADOPTED("adopted", "The pod asked for its GPU in another scheduler's words, and Berth has adopted it."),
    CONTAINER_GPUS("container-gpus", "JSON: the GPU limits that each container had, and its part of the grant."),
    QUEUED_AT("queued-at", "The age by which the pod is queued; a replacement inherits it."),
    SPEC_HASH("spec-hash", "Identifies the GpuWorkload spec that the pod was made from."),
    WORKLOAD_ID("workload-id", "On a replacement pod: the UID of the first pod of its workload."),
    REPLACES("replaces", "On a replacement pod: the UID of the pod that must leave its GPUs before this one starts."),
    EVICTION_CALLED_AT(
            "eviction-called-at", "When the eviction API was last called for a pod that a PodDisruptionBudget covers."),
    SIGNAL_AT(
            "signal-at",
            "On a gang's pod: when its request is to be signalled, in epoch milliseconds. It is -1 until all the gang's pods have their requests."),
    PENDING_CHECKPOINT(
            "pending-checkpoint", "JSON: the pod is asked to checkpoint and keep running, why, and by when."),
    DISPLACEMENT("displacement", "JSON: the pod is asked to checkpoint and leave, why, and by when.");

    private final String key;
    private final String description;

    PodAnnotation(String name, String description) {
        this.key = RequestKey.PREFIX + name;
        this.description = description;
    }

    public String key() {
        return key;
    }

    public String description() {
        return description;
    }

    public Optional<String> in(Map<String, String> annotations) {
        return Optional.ofNullable(annotations.get(key));
    }
}
