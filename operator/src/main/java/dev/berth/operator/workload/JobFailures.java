package dev.berth.operator.workload;

import com.fasterxml.jackson.databind.node.ArrayNode;
import com.fasterxml.jackson.databind.node.JsonNodeFactory;
import com.fasterxml.jackson.databind.node.ObjectNode;
import dev.berth.api.DisruptionCause;
import dev.berth.api.GpuWorkload;
import dev.berth.api.GpuWorkloadStatus;
import dev.berth.api.WorkloadState;
import dev.berth.kube.EventPublisher;
import dev.berth.operator.events.Decision;
import io.fabric8.kubernetes.api.model.batch.v1.Job;
import io.fabric8.kubernetes.client.KubernetesClient;
import io.fabric8.kubernetes.client.KubernetesClientException;
import io.fabric8.kubernetes.client.dsl.base.PatchContext;
import io.fabric8.kubernetes.client.dsl.base.PatchType;
import java.util.Optional;

/**
 * Makes a Job count an overrun as a failure. The offender has lost the Job's finalizer, so that an exit 0 completes
 * nothing. Its UID goes where the Job controller itself notes a failed pod that it has yet to count.
 */
final class JobFailures {
    private static final int ATTEMPTS = 5;

    private final KubernetesClient client;
    private final EventPublisher events;

    JobFailures(KubernetesClient client, EventPublisher events) {
        this.client = client;
        this.events = events;
    }

    /** To be called once the mirror's new status is stored. That write is conditional, so no overrun counts twice. */
    void tellIfOverrun(GpuWorkload mirror, GpuWorkloadStatus before, GpuWorkloadStatus after) {
        GpuWorkloadStatus.Displaced offender = after.displaced();
        if (before.state() == WorkloadState.Failed
                || after.state() != WorkloadState.Failed
                || offender == null
                || offender.cause() != DisruptionCause.VramOverrun
                || offender.job() == null) {
            return;
        }
        for (int attempt = 1; ; attempt++) {
            try {
                note(mirror.getMetadata().getNamespace(), offender.job(), offender);
                return;
            } catch (KubernetesClientException e) {
                if (e.getCode() != 409 || attempt == ATTEMPTS) {
                    events.publish(
                            EventPublisher.about(mirror),
                            Decision.JobNotTold,
                            "The Job " + offender.job() + " does not count this overrun as a failure: "
                                    + e.getMessage());
                    return;
                }
            }
        }
    }

    private void note(String namespace, String name, GpuWorkloadStatus.Displaced offender) {
        Job job =
                client.batch().v1().jobs().inNamespace(namespace).withName(name).get();
        if (job == null || !job.getMetadata().getUid().equals(offender.owner())) {
            return;
        }
        ObjectNode patch = JsonNodeFactory.instance.objectNode();
        patch.putObject("metadata").put("resourceVersion", job.getMetadata().getResourceVersion());
        ArrayNode failed = patch.withArray("/status/uncountedTerminatedPods/failed");
        Optional.ofNullable(job.getStatus().getUncountedTerminatedPods())
                .ifPresent(pods -> pods.getFailed().forEach(failed::add));
        failed.add(offender.podUid());
        client.resource(job).subresource("status").patch(PatchContext.of(PatchType.JSON_MERGE), patch.toString());
    }
}
