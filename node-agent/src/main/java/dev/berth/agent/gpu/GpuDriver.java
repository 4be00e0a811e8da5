package dev.berth.agent.gpu;

import java.util.List;
import java.util.Set;

/** Reads the node's GPUs. The agent calls it from one thread. */
public interface GpuDriver {
    /**
     * Measures every GPU. One that fails is a {@link GpuReading.Failed} among the others, and one that is slow gives
     * its previous reading.
     *
     * @throws DriverException if there is no driver to ask; a later call may succeed
     */
    DriverReading read() throws DriverException;

    /**
     * Returns a quick sample of each GPU by index. The list is empty if a GPU does not answer, or if a full reading
     * costs no more.
     */
    default List<QuickSample> quickSample() {
        return List.of();
    }

    /** Returns the XIDs that the readings have found since the last call. */
    default List<XidEvent> takeXids() {
        return List.of();
    }

    /**
     * Closes the GPUs with these UUIDs, so that they can be reset. Until a later call leaves them out, readings give them
     * as {@link UnavailableReason#CLOSED_FOR_RESET}. If other calls are in the way, the next call tries again.
     */
    default void keepClosed(Set<String> uuids) {}

    /** Lets go of the whole driver, so that it can be replaced. Readings fail until this is called with false. */
    default void keepUnloaded(boolean unloaded) {}
}
