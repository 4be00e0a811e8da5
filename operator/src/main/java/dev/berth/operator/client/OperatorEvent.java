package dev.berth.operator.client;

import dev.berth.kube.EventReason;

/** The reasons of the operator's events. */
public enum OperatorEvent implements EventReason {
    Queued(false),
    Rejected(true),
    Granted(false),
    GrantRefused(true),
    GrantWithdrawn(true),
    GrantRestored(true),
    Admitted(false),
    Running(false),
    Preempting(false),
    Preempted(false),
    Checkpointing(false),
    EvictionRefused(true),
    CalledOff(false),
    Evicted(false),
    Suspended(false),
    Frozen(false),
    FreezeRefused(true),
    IdleTimeout(true),
    Idle(false),
    CheckpointRequested(false),
    Drained(false),
    GangStopped(false),
    Succeeded(false),
    Failed(true),
    Unschedulable(true),
    MemoryPressure(true),
    VramOverrun(true),
    GpuFailed(true),
    ExitUnknown(true),
    EvictionRequested(false),
    PodCreated(false),
    PodRefused(true),
    GangSizeUnknown(true),
    NodeRequested(false),
    ScaleUpFailed(true),
    PolicyApplied(false),
    PolicyInvalid(true),
    AgentsDeployed(false);

    private final boolean warning;

    OperatorEvent(boolean warning) {
        this.warning = warning;
    }

    @Override
    public boolean warning() {
        return warning;
    }
}
