package dev.berth.operator.queue;

import dev.berth.api.NearestGpu;
import java.util.Optional;

/** Why a workload has no grant yet. */
public record WaitStatus(WaitReason reason, String message, Optional<NearestGpu> nearestGpu) {
    public static final WaitStatus PENDING = new WaitStatus(WaitReason.Pending, "Waits for its turn.");

    public WaitStatus(WaitReason reason, String message) {
        this(reason, message, Optional.empty());
    }

    public WaitStatus nearestTo(NearestGpu gpu) {
        return new WaitStatus(reason, message, Optional.of(gpu));
    }
}
