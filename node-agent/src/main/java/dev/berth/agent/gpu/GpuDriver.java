package dev.berth.agent.gpu;

import java.util.List;
import java.util.Set;

/** The node's cards. The agent calls it from one thread. */
public interface GpuDriver {
    /**
     * Measures every card now. A card that fails is a {@link CardReading.Failed} among the others.
     *
     * @throws DriverException if there is no driver to ask; a later call may succeed
     */
    DriverReading read() throws DriverException;

    /** At each card of the last reading, by index. Empty if one does not answer, or if a reading costs no more. */
    default List<Glance> glance() {
        return List.of();
    }

    /** Returns the XIDs that the readings have found since the last call. */
    default List<XidEvent> takeXids() {
        return List.of();
    }

    /**
     * Closes the GPUs with these UUIDs, so that they can be reset. Until a later call leaves them out, readings give them
     * as {@link Unavailable#CLOSED_FOR_RESET}. If other calls are in the way, the next call tries again.
     */
    default void keepClosed(Set<String> uuids) {}
}
