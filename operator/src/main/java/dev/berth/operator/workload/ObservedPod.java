package dev.berth.operator.workload;

import dev.berth.api.CheckpointReport;
import dev.berth.api.DisruptionCause;
import dev.berth.api.GpuAssignment;
import dev.berth.api.GpuWorkloadStatus;
import dev.berth.api.GrantAnswer;
import dev.berth.api.PodRequests;
import dev.berth.api.WorkloadState;
import dev.berth.operator.cache.GpuPod;
import dev.berth.operator.cache.PodRecord;
import dev.berth.operator.queue.WaitReason;
import dev.berth.operator.queue.WaitStatus;
import java.util.Optional;

/**
 * A workload's pod, with what the scheduler and the agent say of it.
 *
 * @param pod the last version seen; empty if it had gone before this operator started
 * @param exists it has not been removed from the API server
 * @param waiting why it is still gated
 * @param vacancy the place in the queue that it leaves to a replacement
 * @param freeze present if it is live and asks to be frozen
 */
record ObservedPod(
        String uid,
        Optional<GpuPod> pod,
        boolean exists,
        ExitVerdict verdict,
        int priority,
        Optional<String> queue,
        Optional<WaitStatus> waiting,
        Optional<Integer> queuePosition,
        Optional<GrantAnswer> answer,
        Optional<GpuWorkloadStatus.Vacancy> vacancy,
        Optional<ObservedFreeze> freeze) {

    boolean awaitsThaw() {
        return freeze.filter(ObservedFreeze::awaitsThaw).isPresent();
    }
    /** Puts into words where a pod stands that has not been interrupted. */
    void describe(StatusBuilder status) {
        if (verdict instanceof ExitVerdict.Finished finished) {
            if (finished.succeeded()) {
                status.setState(WorkloadState.Succeeded, "Completed", "The pod has finished.");
            } else {
                status.setState(
                        WorkloadState.Failed,
                        "PodFailed",
                        pod.flatMap(each -> each.health().trouble()).orElse("The pod has failed."));
            }
        } else if (exists && pod.isPresent() && !pod.get().ended()) {
            if (freeze.isEmpty() || !freeze.get().describe(pod.get(), waiting, status)) {
                describeActive(pod.get(), status);
            }
        }
    }

    private void describeActive(GpuPod active, StatusBuilder status) {
        String name = active.ref().name();
        String node = active.pin().map(GpuAssignment::node).orElse("");
        GpuPod.Health health = active.health();
        if (active.gated()) {
            waiting.ifPresent(wait -> queued(status, wait));
        } else if (active.phase() == PodRecord.Phase.Running && isCheckpointing(active.requests())) {
            status.setState(
                    WorkloadState.Checkpointing,
                    active.requests().cause().orElseThrow().name(),
                    active.requests().detail().orElseThrow());
        } else if (active.phase() == PodRecord.Phase.Running) {
            status.setState(
                    WorkloadState.Running,
                    active.live() ? "Running" : "Terminating",
                    health.trouble().orElse("The pod " + name + " runs on " + node + "."));
        } else if (active.boundTo().isEmpty() && health.unschedulable().isPresent()) {
            status.setState(
                    WorkloadState.Admitted,
                    "Unschedulable",
                    "It holds a grant on " + node + " and can run nowhere else, but the scheduler says: "
                            + health.unschedulable().get());
        } else if (active.boundTo().isEmpty()) {
            status.setState(
                    WorkloadState.Admitted,
                    "Starting",
                    "The pod " + name + " has its grant on " + node + ", and waits for its scheduler to bind it.");
        } else {
            status.setState(
                    WorkloadState.Admitted,
                    "Starting",
                    health.trouble().orElse("The pod " + name + " is starting on " + node + "."));
        }
    }

    Optional<CheckpointReport> report(String id) {
        return answer.flatMap(given -> given.reportOn(id));
    }

    private boolean isCheckpointing(PodRequests requests) {
        return requests.eviction().isPresent()
                || requests.checkpoint()
                        .filter(request -> !request.closed()
                                && request.cause() == DisruptionCause.CheckpointRequested
                                && report(request.id())
                                        .filter(report -> report.state() == CheckpointReport.State.Acknowledged)
                                        .isEmpty())
                        .isPresent();
    }

    private static void queued(StatusBuilder status, WaitStatus wait) {
        if (wait.reason() == WaitReason.NoCardFits) {
            status.setState(WorkloadState.Rejected, wait.reason().name(), wait.message());
        } else {
            status.setQueued(wait.reason().name(), wait.message());
        }
    }
}
