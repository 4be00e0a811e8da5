package dev.berth.agent.gpu.health;

import dev.berth.agent.gpu.FaultReading;
import dev.berth.agent.gpu.GpuDevice;
import dev.berth.api.GpuFault;
import dev.berth.api.RecoveryAction;
import java.util.List;
import java.util.Optional;
import java.util.OptionalLong;
import org.jspecify.annotations.Nullable;

/** Holds one GPU's fault until there is evidence of a reset. The worse of the catalog's action and the driver's counts. */
final class FaultTracker {
    private @Nullable GpuFault fault;
    private long lastEnergyMillijoules;

    /** Continues with a fault that an earlier run of the agent has stored in this boot. */
    void recall(GpuFault stored) {
        fault = stored;
        lastEnergyMillijoules = Optional.ofNullable(stored.energyMillijoules()).orElse(0L);
    }

    Optional<GpuFault> fault() {
        return Optional.ofNullable(fault);
    }

    /** Takes in a reading, and the XIDs that have come since the last one. */
    void update(GpuDevice gpu, List<Long> xids) {
        FaultReading reported = gpu.faults();
        if (fault != null && showsReset(gpu, fault)) {
            fault = null;
        }
        lastEnergyMillijoules = reported.energyMillijoules().orElse(lastEnergyMillijoules);

        // If the driver gives no verdict, an unclear error closes the GPU to new work but ends none.
        RecoveryAction inDoubt = reported.recoveryAction().orElse(RecoveryAction.DrainAndReset);
        xids.forEach(xid -> escalate(XidCatalog.action(xid).orElse(inDoubt), xid, reported));
        escalate(
                reported.eccErrors().orElse(0) > 0
                        ? inDoubt
                        : reported.recoveryAction().orElse(RecoveryAction.None),
                null,
                reported);
    }

    private boolean showsReset(GpuDevice gpu, GpuFault held) {
        FaultReading reported = gpu.faults();
        // An old driver asks for a reset only by refusing queries, so its answering again is its verdict.
        boolean driverIsSatisfied =
                reported.recoveryAction().map(RecoveryAction.None::equals).orElse(gpu.measured());
        return (held.confirmedByDriver() && driverIsSatisfied)
                || isBelow(reported.eccErrors(), held.eccErrors())
                || isBelow(reported.energyMillijoules(), lastEnergyMillijoules);
    }

    private static boolean isBelow(OptionalLong counter, long earlier) {
        return counter.isPresent() && counter.getAsLong() < earlier;
    }

    private void escalate(RecoveryAction action, @Nullable Long xid, FaultReading reported) {
        if (action == RecoveryAction.None) {
            return;
        }
        boolean confirmed = reported.recoveryAction().orElse(RecoveryAction.None) != RecoveryAction.None;
        if (fault == null || action.isWorseThan(fault.action())) {
            Long cause = xid == null && fault != null ? fault.xid() : xid;
            Long energy = lastEnergyMillijoules > 0 ? lastEnergyMillijoules : null;
            fault = new GpuFault(action, cause, reported.eccErrors().orElse(0), confirmed, energy);
        } else {
            // The driver's verdict and the XID that explains it can come in either order.
            fault = new GpuFault(
                    fault.action(),
                    fault.xid() == null && action == fault.action() ? xid : fault.xid(),
                    fault.eccErrors(),
                    fault.confirmedByDriver() || confirmed,
                    fault.energyMillijoules());
        }
    }
}
