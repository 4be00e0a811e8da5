package dev.berth.operator.scheduler;

import dev.berth.api.GpuShare;
import dev.berth.api.Nomination;
import dev.berth.api.PodNaming;
import dev.berth.api.PodRef;
import dev.berth.operator.placement.PendingWorkload;
import dev.berth.operator.queue.WaitReason;
import dev.berth.operator.queue.WaitStatus;
import java.util.List;

/**
 * A workload for which memory is being cleared. The memory is free once the victims have gone, together with the pods
 * that are leaving anyway.
 */
public record Nominee(PendingWorkload workload, String node, List<GpuShare> gpus, List<Victim> victims) {
    public record Victim(String grantId, PodRef pod) {}

    public Nomination toNomination() {
        return new Nomination(
                workload.key(), gpus, victims.stream().map(Victim::grantId).toList());
    }

    WaitStatus reason() {
        return victims.isEmpty()
                ? new WaitStatus(
                        WaitReason.WaitingForRelease,
                        "Memory on " + node
                                + " is kept for it, and is free once the pods that are ending have left the GPU.")
                : new WaitStatus(
                        WaitReason.Preempting,
                        "Waits for "
                                + PodNaming.namesFor(
                                        workload.pod().namespace(),
                                        victims.stream().map(Victim::pod).toList())
                                + " to be evicted from " + node
                                + ".");
    }
}
