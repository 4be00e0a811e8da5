package dev.berth.agent.cluster;

import static java.util.Objects.requireNonNullElse;
import static java.util.Objects.requireNonNullElseGet;

import dev.berth.api.GpuNode;
import dev.berth.api.GpuNodeSpec;
import dev.berth.api.GpuNodeStatus;
import io.fabric8.kubernetes.api.model.ObjectMeta;

/** A version of the GpuNode. */
public record StoredNode(String uid, String resourceVersion, long generation, GpuNodeSpec spec, GpuNodeStatus status) {
    public static StoredNode of(GpuNode node) {
        ObjectMeta meta = node.getMetadata();
        return new StoredNode(
                meta.getUid(),
                meta.getResourceVersion(),
                requireNonNullElse(meta.getGeneration(), 0L),
                requireNonNullElseGet(node.getSpec(), () -> new GpuNode().getSpec()),
                requireNonNullElse(node.getStatus(), GpuNodeStatus.NONE));
    }

    /** Resource versions of one object are rising decimal numbers. */
    boolean supersedes(StoredNode other) {
        int byLength = Integer.compare(resourceVersion.length(), other.resourceVersion.length());
        return uid.equals(other.uid)
                && (byLength != 0 ? byLength : resourceVersion.compareTo(other.resourceVersion)) > 0;
    }
}
