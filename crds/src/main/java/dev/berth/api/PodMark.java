package dev.berth.api;

import dev.berth.request.RequestKey;
import java.util.Map;
import java.util.Optional;

/** The annotations that only Berth writes on a pod. */
public enum PodMark {
    ASSIGNED_GPUS("assigned-gpus", "UUIDs of the granted cards, comma-separated."),
    ASSIGNED_NODE("assigned-node", "The node that the pod is pinned to."),
    ASSIGNED_MIB("assigned-mib", "MiB granted on each card, in the order of assigned-gpus."),
    GRANT_ID("grant-id", "The grant that lifted the gate."),
    GRANT_EPOCH("grant-epoch", "Raised to withdraw the grants proposed so far; absent means 0."),
    VISIBLE_DEVICES("visible-devices", "The source of NVIDIA_VISIBLE_DEVICES."),
    VRAM_MIB("granted-mib", "The source of BERTH_VRAM_MIB: the smallest of the pod's per-card grants."),
    VRAM_FRACTION("granted-fraction", "The source of BERTH_VRAM_FRACTION."),
    QUEUED_AT("queued-at", "The age by which the pod is queued; a replacement inherits it."),
    SPEC_HASH("spec-hash", "Identifies the GpuWorkload spec that the pod was made from."),
    DISPLACEMENT("displacement", "JSON: the pod is being asked to checkpoint and step aside, why, and by when.");

    private final String key;
    private final String description;

    PodMark(String name, String description) {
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
