package dev.berth.agent.ledger;

import dev.berth.agent.gpu.Unavailable;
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
    static Optional<HealthProblem> of(Card gpu, Optional<GpuFault> fault) {
        boolean lost = gpu.failedWith(Unavailable.GPU_LOST);
        return fault.map(held ->
                        new HealthProblem(reason(held), lost || held.action().stopsWork(), fault))
                .or(() -> gpu.failure().map(failure -> new HealthProblem(failure.code(), lost, Optional.empty())));
    }

    private static String reason(GpuFault fault) {
        if (fault.xid() != null) {
            Unavailable reason = fault.action().stopsWork() ? Unavailable.FATAL_XID : Unavailable.DRAIN_AND_RESET;
            return "%s(xid=%s)".formatted(reason.code(), fault.xid());
        }
        if (fault.action() == RecoveryAction.Reboot) {
            return Unavailable.REBOOT_REQUIRED.code();
        }
        if (fault.eccErrors() > 0) {
            return "%s(count=%s)".formatted(Unavailable.ECC_ERRORS.code(), fault.eccErrors());
        }
        return (fault.action().stopsWork() ? Unavailable.RESET_REQUIRED : Unavailable.DRAIN_AND_RESET).code();
    }
}
