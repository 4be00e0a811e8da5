package dev.berth.operator.queue;

/** Why a workload has no grant yet. */
public record Wait(WaitReason reason, String message) {
    public static final Wait PENDING = new Wait(WaitReason.Pending, "Waits for its turn.");
}
