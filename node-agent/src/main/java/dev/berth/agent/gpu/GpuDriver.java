package dev.berth.agent.gpu;

import java.util.List;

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
}
