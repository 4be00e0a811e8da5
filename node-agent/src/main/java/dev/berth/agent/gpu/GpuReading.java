package dev.berth.agent.gpu;

import java.util.List;
import java.util.Optional;

/** What the driver reported about one GPU. */
public sealed interface GpuReading {
    /**
     * A GPU that answered.
     *
     * @param usedMiB without the reserved memory
     * @param processes one entry for each PID
     */
    record Measured(
            int index,
            String uuid,
            String model,
            long totalMiB,
            long reservedMiB,
            long usedMiB,
            List<ProcessInfo> processes,
            ComputeMode computeMode,
            FaultReading faults)
            implements GpuReading {
        /** Makes the reading of a GPU that has no fault. */
        public Measured(
                int index,
                String uuid,
                String model,
                long totalMiB,
                long reservedMiB,
                long usedMiB,
                List<ProcessInfo> processes) {
            this(index, uuid, model, totalMiB, reservedMiB, usedMiB, processes, ComputeMode.DEFAULT, FaultReading.NONE);
        }

        public long usableMiB() {
            return totalMiB - reservedMiB;
        }
    }

    /** A GPU that did not answer, with as much of its identity and health as it gave. */
    record Failed(
            int index,
            Optional<String> uuid,
            Optional<String> model,
            UnavailableReason reason,
            String detail,
            FaultReading faults)
            implements GpuReading {
        public Failed(
                int index, Optional<String> uuid, Optional<String> model, UnavailableReason reason, String detail) {
            this(index, uuid, model, reason, detail, FaultReading.NONE);
        }
    }
}
