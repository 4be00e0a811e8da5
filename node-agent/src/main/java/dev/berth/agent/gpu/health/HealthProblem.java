package dev.berth.agent.gpu.health;

import dev.berth.agent.gpu.GpuDevice;
import dev.berth.agent.gpu.UnavailableReason;
import dev.berth.api.GpuFault;
import dev.berth.api.RecoveryAction;
import java.util.Optional;

/**
 * Why a GPU is out of service.
 *
 * @param reason as the status spells it
 * @param stopsWork the work on the GPU cannot continue
 * @param fault present if only a reset or a reboot ends the problem
 */
public record HealthProblem(String reason, boolean stopsWork, Optional<GpuFault> fault) {
    /** Empty if the GPU is healthy. */
    static Optional<HealthProblem> of(GpuDevice gpu, Optional<GpuFault> fault) {
        boolean lost = gpu.failedWith(UnavailableReason.GPU_LOST);
        return fault.map(held ->
                        new HealthProblem(reason(held), lost || held.action().stopsWork(), fault))
                .or(() -> gpu.failure().map(failure -> new HealthProblem(failure.code(), lost, Optional.empty())));
    }

    private static String reason(GpuFault fault) {
        if (fault.xid() != null) {
            UnavailableReason reason =
                    fault.action().stopsWork() ? UnavailableReason.FATAL_XID : UnavailableReason.DRAIN_AND_RESET;
            return "%s(xid=%s)".formatted(reason.code(), fault.xid());
        }
        if (fault.action() == RecoveryAction.Reboot) {
            return UnavailableReason.REBOOT_REQUIRED.code();
        }
        if (fault.eccErrors() > 0) {
            return "%s(count=%s)".formatted(UnavailableReason.ECC_ERRORS.code(), fault.eccErrors());
        }
        return (fault.action().stopsWork() ? UnavailableReason.RESET_REQUIRED : UnavailableReason.DRAIN_AND_RESET)
                .code();
    }
}
