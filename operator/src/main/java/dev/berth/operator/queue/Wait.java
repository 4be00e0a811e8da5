package dev.berth.operator.queue;

import dev.berth.api.NearestGpu;
import java.util.Optional;

/** Why a workload has no grant yet. */
public record Wait(WaitReason reason, String message, Optional<NearestGpu> nearestGpu) {
    public static final Wait PENDING = new Wait(WaitReason.Pending, "Waits for its turn.");

    public Wait(WaitReason reason, String message) {
        this(reason, message, Optional.empty());
    }

    public Wait nearestTo(NearestGpu gpu) {
        return new Wait(reason, message, Optional.of(gpu));
    }
}
