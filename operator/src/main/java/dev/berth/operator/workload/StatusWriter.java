package dev.berth.operator.workload;

import static java.util.Objects.requireNonNull;
import static java.util.Objects.requireNonNullElse;

import dev.berth.api.GpuWorkload;
import dev.berth.api.GpuWorkloadStatus;
import dev.berth.api.WorkloadState;
import dev.berth.kube.EventPublisher;
import dev.berth.operator.events.Decision;
import dev.berth.operator.planning.WaitReason;
import dev.berth.operator.state.PodRecord;
import dev.berth.operator.state.WorkloadRecord;
import dev.berth.operator.story.Sighting;
import io.fabric8.kubernetes.client.KubernetesClient;
import java.util.Objects;
import java.util.Optional;
import java.util.Set;

/** Stores a GpuWorkload's status, and leaves an event for each change of its state or reason. */
final class StatusWriter {
    /** Steps that every pod passes in a moment, and that an event would only clutter the story with. */
    private static final Set<String> PASSING = Set.of("Pending", "Terminating", WaitReason.WaitingForAgent.name());

    private final KubernetesClient client;
    private final EventPublisher events;

    StatusWriter(KubernetesClient client, EventPublisher events) {
        this.client = client;
        this.events = events;
    }

    static GpuWorkloadStatus statusOf(GpuWorkload workload) {
        return requireNonNullElse(workload.getStatus(), GpuWorkloadStatus.NONE);
    }

    /** Conditional on the workload's resourceVersion. */
    GpuWorkload write(GpuWorkload workload, GpuWorkloadStatus status, Optional<Sighting> sighting) {
        GpuWorkloadStatus previous = statusOf(workload);
        GpuWorkload update = new GpuWorkload();
        update.setMetadata(workload.getMetadata());
        update.setStatus(status);
        GpuWorkload stored = client.resource(update).updateStatus();
        boolean news = status.state() != previous.state() || !Objects.equals(status.reason(), previous.reason());
        if (news && !PASSING.contains(status.reason())) {
            Decision decision = decision(status);
            String message = requireNonNullElse(status.message(), "");
            events.publish(EventPublisher.about(workload), decision, message);
            // People who never heard of GpuWorkloads look at the pod.
            sighting.map(Sighting::pod)
                    .filter(PodRecord::gated)
                    .ifPresent(pod -> events.publish(EventPublisher.about(pod.ref()), decision, message));
        }
        return stored;
    }

    private static Decision decision(GpuWorkloadStatus status) {
        return switch (requireNonNullElse(status.reason(), "")) {
            case WorkloadRecord.POD_REFUSED -> Decision.PodRefused;
            case "Unschedulable" -> Decision.Unschedulable;
            case "Preempted" ->
                status.state() == WorkloadState.Checkpointing ? Decision.Checkpointing : Decision.Preempted;
            default -> Decision.valueOf(requireNonNull(status.state()).name());
        };
    }
}
