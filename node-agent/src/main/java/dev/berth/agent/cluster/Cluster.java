package dev.berth.agent.cluster;

import dev.berth.api.GpuNodeStatus;
import java.util.List;
import java.util.Optional;
import java.util.concurrent.CompletableFuture;

/** What the agent's loop needs of the API server. */
public interface Cluster {
    /** The node is empty while there is no GpuNode. The pods include the latest that the API server has removed. */
    record View(Optional<StoredNode> node, List<PinnedPod> pods) {}

    enum Outcome {
        STORED,
        /** Not stored, because the GpuNode had changed. The next view is newer. */
        OUTDATED,
        /** Not stored. */
        REJECTED,
        /** The write may have been stored, or may yet be. */
        UNKNOWN
    }

    /** Empty until both watches have synced. */
    Optional<View> view();

    /** Stores the status, on condition that the GpuNode is still this version. Returns at once. */
    CompletableFuture<Outcome> write(StoredNode over, GpuNodeStatus status);
}
