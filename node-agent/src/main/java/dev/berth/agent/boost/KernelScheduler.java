package dev.berth.agent.boost;

import java.io.IOException;
import java.util.Map;
import java.util.Optional;

/** Berth's scheduler, attached to the kernel. One thread at a time uses it. */
public interface KernelScheduler extends AutoCloseable {
    /** Attaches it. */
    interface Loader {
        KernelScheduler attach() throws NotAttached;
    }

    /** Says why it could not be attached. */
    final class NotAttached extends Exception {
        private final SchedulerState.Reason reason;

        public NotAttached(SchedulerState.Reason reason, String message) {
            super(message);
            this.reason = reason;
        }

        public SchedulerState.Reason reason() {
            return reason;
        }
    }

    /** Makes these, by the IDs of their pods' cgroups, all that the scheduler knows of. */
    void apply(Map<Long, Boost> boosts) throws IOException;

    /** Empties the ring of events into the counts. */
    SchedulerCounts drain() throws IOException;

    /** The kernel's reason, once it has thrown the scheduler out. */
    Optional<String> ejection() throws IOException;

    /** Detaches it. */
    @Override
    void close();
}
