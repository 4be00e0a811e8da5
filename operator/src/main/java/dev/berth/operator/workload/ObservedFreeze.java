package dev.berth.operator.workload;

import dev.berth.api.DisruptionCause;
import dev.berth.api.FreezeReasons;
import dev.berth.api.FreezeReport;
import dev.berth.api.FreezeRequest;
import dev.berth.api.GpuWorkload;
import dev.berth.api.GrantAnswer;
import dev.berth.api.WorkloadState;
import dev.berth.operator.binding.TrackedGrant;
import dev.berth.operator.cache.GpuPod;
import dev.berth.operator.queue.WaitStatus;
import java.util.Optional;

/** Where a live pod that asks to be frozen stands. */
record ObservedFreeze(Optional<TrackedGrant> grant, boolean suspended, boolean awaitsThaw) {

    /** Puts that into the status, and returns false if freezing has nothing to say. */
    boolean describe(GpuPod pod, Optional<WaitStatus> waiting, StatusBuilder status) {
        if (pod.gated() || grant.isEmpty() || pod.requests().eviction().isPresent()) {
            boolean held = suspended && pod.gated() && !pod.lineage().isOwnedBy(GpuWorkload.KIND);
            if (held) {
                status.setState(
                        WorkloadState.Suspended,
                        FreezeReasons.SUSPENDED,
                        "Set spec.suspend to false to queue it again.");
            }
            return held;
        }
        TrackedGrant own = grant.get();
        Optional<FreezeRequest> request = own.freeze().request();
        Optional<String> refusal =
                own.refusal().or(() -> own.freeze().obstacle().filter(_ -> request.isEmpty()));
        String problem = own.report().map(FreezeReport::message).orElse("");
        if (own.frozen()) {
            describeFrozen(request.orElseThrow(), waiting, status);
        } else if (own.isStuck()) {
            status.setState(WorkloadState.Frozen, FreezeReasons.THAW_FAILED, "It cannot be thawed. " + problem);
        } else if (request.isPresent() && refusal.isEmpty()) {
            status.setState(
                    WorkloadState.Checkpointing,
                    FreezeReasons.FREEZING,
                    request.get().detail());
        } else if (status.state() == WorkloadState.Frozen
                && own.answer().filter(GrantAnswer::paused).isPresent()) {
            status.setState(
                    WorkloadState.Frozen, FreezeReasons.THAWING, "Its memory is being brought back. " + problem);
        } else if (suspended && refusal.isPresent() && !pod.lineage().isOwnedBy(GpuWorkload.KIND)) {
            status.setState(
                    WorkloadState.Running,
                    FreezeReasons.REFUSED,
                    "It is not suspended, because it cannot be frozen. " + refusal.get());
        } else {
            return false;
        }
        return true;
    }

    private void describeFrozen(FreezeRequest request, Optional<WaitStatus> waiting, StatusBuilder status) {
        if (status.state() != WorkloadState.Frozen && request.cause() == DisruptionCause.Preempted) {
            status.countPreemption(request.detail());
        }
        if (suspended) {
            status.setState(
                    WorkloadState.Frozen, FreezeReasons.SUSPENDED, "Set spec.suspend to false to queue it again.");
        } else if (awaitsThaw) {
            WaitStatus wait = waiting.orElse(WaitStatus.PENDING);
            status.setState(
                    WorkloadState.Frozen,
                    wait.reason().name(),
                    (request.cause() == DisruptionCause.Preempted ? request.detail() + " " : "") + wait.message());
        } else {
            status.setState(
                    WorkloadState.Frozen,
                    FreezeReasons.IDLE,
                    request.detail() + " It is queued again when it is used, or by kubectl berth resume.");
        }
    }
}
