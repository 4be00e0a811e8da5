package dev.berth.agent.cpu;

import java.io.IOException;
import java.util.Map;
import java.util.Optional;

/** Berth's sched_ext scheduler, while it is attached to the kernel. Only one thread at a time may use it. */
public interface KernelScheduler extends AutoCloseable {
    /** Attaches the scheduler to the kernel. */
    interface Loader {
        KernelScheduler attach() throws NotAttached;
    }

    /** Says why the scheduler could not be attached. */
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

    /** Replaces all of the scheduler's boosts. The keys are the IDs of the pods' cgroups. */
    void apply(Map<Long, CpuBoost> boosts) throws IOException;

    /** Reads the pending events from the kernel, and returns the counts so far. */
    SchedulerCounts drain() throws IOException;

    /** Returns the kernel's reason, if it has ejected the scheduler. */
    Optional<String> ejection() throws IOException;

    /** Detaches the scheduler. */
    @Override
    void close();
}
