package dev.berth.agent.gpu.nvml;

import com.sun.jna.Pointer;
import dev.berth.agent.gpu.FaultReading;
import dev.berth.api.RecoveryAction;
import java.util.List;
import java.util.Optional;
import java.util.OptionalLong;

/** Asks a GPU about its health. */
final class FaultQueries {
    private static final long RECOVERY_ACTION_FIELD = 230;
    private static final int UNCORRECTED = 1;
    private static final int VOLATILE = 0;

    private FaultQueries() {}

    static FaultReading read(NvmlLibrary nvml, Pointer device) throws NvmlException {
        Optional<RecoveryAction> action = recoveryAction(nvml, device);
        OptionalLong energy = NvmlSensors.word(nvml, "nvmlDeviceGetTotalEnergyConsumption", device);
        long[] count = new long[1];
        try {
            boolean counted = nvml.callIfOffered("nvmlDeviceGetTotalEccErrors", device, UNCORRECTED, VOLATILE, count);
            return new FaultReading(action, counted ? OptionalLong.of(count[0]) : OptionalLong.empty(), energy);
        } catch (NvmlException e) {
            // A GPU that needs a reset may refuse other queries, which must not hide the verdict.
            if (action.filter(RecoveryAction::stopsWork).isEmpty()) {
                throw e;
            }
            return new FaultReading(action, OptionalLong.empty(), energy);
        }
    }

    /** A query that fails is an error, unlike a field that the driver lacks: it must not read as "no verdict". */
    private static Optional<RecoveryAction> recoveryAction(NvmlLibrary nvml, Pointer device) throws NvmlException {
        OptionalLong value =
                FieldValues.read(nvml, device, List.of(RECOVERY_ACTION_FIELD)).getFirst();
        if (value.isEmpty()) {
            return Optional.empty();
        }
        // nvmlDeviceGpuRecoveryAction_t. The rest are "drain P2P", "drain and reset" and those of newer drivers.
        return Optional.of(
                switch ((int) value.getAsLong()) {
                    case 0 -> RecoveryAction.None;
                    case 1 -> RecoveryAction.Reset;
                    case 2 -> RecoveryAction.Reboot;
                    default -> RecoveryAction.DrainAndReset;
                });
    }
}
