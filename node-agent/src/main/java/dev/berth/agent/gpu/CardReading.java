package dev.berth.agent.gpu;

import java.util.List;
import java.util.Optional;

/** One look at one card. */
public sealed interface CardReading {
    /**
     * A card that answered.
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
            List<GpuProcess> processes,
            ComputeMode computeMode,
            Faults faults)
            implements CardReading {
        /** A card with no fault. */
        public Measured(
                int index,
                String uuid,
                String model,
                long totalMiB,
                long reservedMiB,
                long usedMiB,
                List<GpuProcess> processes) {
            this(index, uuid, model, totalMiB, reservedMiB, usedMiB, processes, ComputeMode.DEFAULT, Faults.NONE);
        }

        public long usableMiB() {
            return totalMiB - reservedMiB;
        }
    }

    /** A card that did not, with as much of its identity and health as it gave. */
    record Failed(
            int index, Optional<String> uuid, Optional<String> model, Unavailable reason, String detail, Faults faults)
            implements CardReading {
        public Failed(int index, Optional<String> uuid, Optional<String> model, Unavailable reason, String detail) {
            this(index, uuid, model, reason, detail, Faults.NONE);
        }
    }
}
