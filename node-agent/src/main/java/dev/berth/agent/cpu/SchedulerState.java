package dev.berth.agent.cpu;

import dev.berth.api.PowerPolicySpec.CpuScheduler;

/** Which CPU scheduler is in force, and why if it is not the one that the policy asks for. */
public record SchedulerState(CpuScheduler inForce, Reason reason, String message) {
    public static final SchedulerState DEFAULT =
            new SchedulerState(CpuScheduler.Default, Reason.Default, "CPU scheduling is left alone.");
    public static final SchedulerState WEIGHTS = new SchedulerState(
            CpuScheduler.Weights, Reason.Weights, "The cpu.weight of a pod is raised while its GPU waits for it.");
    public static final SchedulerState SCHED_EXT =
            new SchedulerState(CpuScheduler.SchedExt, Reason.SchedExt, "Berth's sched_ext scheduler is attached.");

    public enum Reason {
        Default,
        Weights,
        SchedExt,
        NoSchedExt,
        NoLibbpf,
        AnotherScheduler,
        LoadFailed,
        Ejected,
        WeightsFailed
    }

    public static SchedulerState fallback(Reason reason, String why) {
        return new SchedulerState(CpuScheduler.Weights, reason, why + ". Weights is used instead.");
    }

    public boolean asAsked() {
        return reason.name().equals(inForce.name());
    }

    /** Keeps the reason for a fallback in the message. */
    public SchedulerState withWeightsFailing(String why) {
        return new SchedulerState(inForce, Reason.WeightsFailed, (asAsked() ? "" : message + " ") + why + ".");
    }
}
