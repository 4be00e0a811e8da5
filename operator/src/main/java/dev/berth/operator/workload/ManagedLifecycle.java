package dev.berth.operator.workload;

import dev.berth.api.GpuWorkloadStatus;
import dev.berth.api.WorkloadState;
import dev.berth.operator.cache.GpuPod;
import dev.berth.operator.cache.PodNames;
import dev.berth.operator.cache.PodTemplate;
import dev.berth.operator.cache.WorkloadRecord;
import dev.berth.operator.queue.WaitStatus;
import java.time.Instant;
import java.util.Optional;

/** A GpuWorkload with a template has one pod at a time, and gets a new one whenever the last did not end by itself. */
final class ManagedLifecycle {
    /** The status reason while the API server refuses to create the pod. */
    static final String POD_REFUSED = "PodRefused";

    enum Then {
        NOTHING,
        /** Create the pod that the status names, once the status is stored. */
        CREATE_POD,
        DELETE_POD
    }

    record Step(GpuWorkloadStatus status, Then then) {}

    private ManagedLifecycle() {}

    /** {@code observed} is the pod that the status names. It is empty if that pod has not been created. */
    static Step next(WorkloadRecord workload, Optional<ObservedPod> observed, Instant now) {
        StatusBuilder status = new StatusBuilder(workload.status(), now);
        Then then = decide(workload, observed, status);
        return new Step(status.build(workload.generation(), Optional.empty()), then);
    }

    /** The status after the API server has refused to create the pod. */
    static GpuWorkloadStatus refused(WorkloadRecord workload, String why, Instant now) {
        StatusBuilder status = new StatusBuilder(workload.status(), now);
        status.setQueued(POD_REFUSED, "The pod could not be created, and is tried again: " + why);
        return status.build(workload.generation(), Optional.empty());
    }

    private static Then decide(WorkloadRecord workload, Optional<ObservedPod> observed, StatusBuilder status) {
        if (status.state().finished()) {
            // A changed spec gives failed work another try.
            if (status.state() == WorkloadState.Succeeded
                    || workload.template().hash().equals(workload.status().specHash())) {
                return Then.NOTHING;
            }
            status.clearPod();
        } else if (observed.isPresent()) {
            status.updateFrom(observed.get(), workload.checkpointRequest());
            ExitVerdict verdict = observed.get().verdict();
            if (!(verdict instanceof ExitVerdict.Interrupted || verdict instanceof ExitVerdict.Unseen)) {
                observed.get().describe(status);
                return observed.get()
                                .pod()
                                .filter(pod -> pod.gated() && pod.live() && isOutdated(pod, workload))
                                .isPresent()
                        ? Then.DELETE_POD
                        : Then.NOTHING;
            }
            if (status.failIfOverrun()) {
                return Then.NOTHING;
            }
            status.countPreemption();
            status.clearPod();
        }
        return withoutPod(workload, status);
    }

    private static boolean isOutdated(GpuPod pod, WorkloadRecord workload) {
        return workload.suspended()
                || !pod.lineage()
                        .specHash()
                        .equals(Optional.of(workload.template().hash()));
    }

    private static Then withoutPod(WorkloadRecord workload, StatusBuilder status) {
        PodTemplate template = workload.template();
        if (template.request().isEmpty()) {
            status.clearPod();
            status.setSpecHash(template.hash());
            status.setState(
                    WorkloadState.Failed, "InvalidSpec", template.problem().orElseThrow());
            return Then.NOTHING;
        }
        status.setRequest(template.request().get(), template.hash());
        if (workload.suspended()) {
            status.clearPod();
            status.setState(WorkloadState.Suspended, "Suspended", "Set spec.suspend to false to queue it again.");
            return Then.NOTHING;
        }
        if (status.podName().isEmpty()) {
            status.startAttempt(attempt -> PodNames.of(workload.name(), workload.uid(), attempt));
            status.setQueued(
                    status.preemptions() > workload.status().preemptions() ? "Preempted" : "Pending",
                    WaitStatus.PENDING.message());
        }
        return Then.CREATE_POD;
    }
}
