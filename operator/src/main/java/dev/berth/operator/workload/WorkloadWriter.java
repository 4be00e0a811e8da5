package dev.berth.operator.workload;

import static java.util.Objects.requireNonNull;
import static java.util.Objects.requireNonNullElse;

import com.fasterxml.jackson.databind.JsonNode;
import com.fasterxml.jackson.databind.node.ObjectNode;
import dev.berth.api.GpuWorkload;
import dev.berth.api.GpuWorkloadSpec;
import dev.berth.api.GpuWorkloadStatus;
import dev.berth.api.Names;
import dev.berth.api.PodAnnotation;
import dev.berth.api.WorkloadState;
import dev.berth.kube.ApiRequest;
import dev.berth.operator.binding.OperatorContext;
import dev.berth.operator.cache.GpuPod;
import dev.berth.operator.cache.PodTemplate;
import dev.berth.operator.cache.WorkloadRecord;
import dev.berth.operator.client.EventSink;
import dev.berth.operator.client.OperatorEvent;
import dev.berth.operator.queue.WaitReason;
import dev.berth.request.RequestKey;
import io.fabric8.kubernetes.api.model.ObjectMetaBuilder;
import io.fabric8.kubernetes.api.model.ObjectReference;
import java.util.Map;
import java.util.Objects;
import java.util.Optional;
import java.util.Set;
import java.util.concurrent.CompletableFuture;

/** The operator's requests about GpuWorkloads. */
final class WorkloadWriter {
    private static final String API_VERSION = Names.GROUP + "/" + Names.VERSION;
    /** Every pod passes these in a moment, so an event would only be noise. */
    private static final Set<String> PASSING = Set.of("Pending", "Terminating", WaitReason.WaitingForAgent.name());

    private final OperatorContext context;

    WorkloadWriter(OperatorContext context) {
        this.context = context;
    }

    static ObjectReference about(WorkloadRecord workload) {
        return EventSink.about(GpuWorkload.KIND, workload.namespace(), workload.name(), workload.uid());
    }

    /** Stores the status on this version of the workload, and leaves an event if the state or the reason is new. */
    CompletableFuture<Void> writeStatus(WorkloadRecord workload, GpuWorkloadStatus status) {
        return putStatus(workload.namespace(), workload.name(), workload.resourceVersion(), status)
                .thenRun(() -> {
                    GpuWorkloadStatus previous = workload.status();
                    if ((status.state() != previous.state() || !Objects.equals(status.reason(), previous.reason()))
                            && !PASSING.contains(status.reason())) {
                        String message = requireNonNullElse(status.message(), "");
                        context.events().publish(about(workload), eventFor(status), message);
                        // People who have never heard of GpuWorkloads look at the pod.
                        Optional.ofNullable(status.podUid())
                                .flatMap(context.cache()::gpuPod)
                                .filter(GpuPod::gated)
                                .ifPresent(pod -> context.events().publish(pod.ref(), eventFor(status), message));
                    }
                });
    }

    CompletableFuture<?> putStatus(String namespace, String name, String resourceVersion, GpuWorkloadStatus status) {
        Map<String, Object> update = Map.of(
                "apiVersion",
                API_VERSION,
                "kind",
                GpuWorkload.KIND,
                "metadata",
                Map.of("namespace", namespace, "name", name, "resourceVersion", resourceVersion),
                "status",
                status);
        return context.api()
                .send(ApiRequest.update(collection(namespace) + "/" + name + "/status", update), GpuWorkload.class)
                .thenAccept(context.cache()::assume);
    }

    /** Creates the pod that the status names. It is as old in the queue as its workload. */
    CompletableFuture<Void> createPod(WorkloadRecord workload, String name) {
        if (workload.template().json().isPresent()) {
            return createPod(workload, workload.template(), name);
        }
        return context.api()
                .send(ApiRequest.get(collection(workload.namespace()) + "/" + workload.name()), GpuWorkload.class)
                .thenCompose(stored -> {
                    PodTemplate template = PodTemplate.of(stored.getSpec());
                    // If the spec has changed meanwhile, the watch brings the change and the workload is handled again.
                    return template.hash().equals(workload.template().hash())
                            ? createPod(workload, template, name)
                            : CompletableFuture.completedFuture(null);
                });
    }

    private CompletableFuture<Void> createPod(WorkloadRecord workload, PodTemplate template, String name) {
        ObjectNode pod = template.pod(workload.namespace(), workload.name(), name);
        pod.withObject("/metadata/annotations")
                .put(PodAnnotation.QUEUED_AT.key(), workload.queuedAt().toString())
                .put(PodAnnotation.SPEC_HASH.key(), workload.template().hash());
        pod.withArray("/metadata/ownerReferences")
                .addPOJO(new GpuPod.Owner(API_VERSION, GpuWorkload.KIND, workload.name(), workload.uid(), true, true));
        return context.pods()
                .create(workload.namespace(), pod, false)
                .thenRun(() -> context.events()
                        .publish(about(workload), OperatorEvent.PodCreated, "Created the pod " + name + "."));
    }

    CompletableFuture<GpuWorkload> createMirror(
            String namespace, String name, String podUid, Optional<String> jobSlot, Map<RequestKey, String> request) {
        GpuWorkload mirror = new GpuWorkload();
        mirror.setMetadata(new ObjectMetaBuilder()
                .withNamespace(namespace)
                .withName(name)
                .addToLabels(Names.MIRROR_LABEL, podUid)
                .build());
        jobSlot.ifPresent(slot -> mirror.getMetadata().setAnnotations(Map.of(Names.JOB_SLOT, slot)));
        mirror.setSpec(GpuWorkloadSpec.of(request));
        return context.api().send(ApiRequest.create(collection(namespace), mirror), GpuWorkload.class);
    }

    CompletableFuture<?> delete(WorkloadRecord workload) {
        return context.api()
                .send(
                        ApiRequest.deleteUid(collection(workload.namespace()) + "/" + workload.name(), workload.uid()),
                        JsonNode.class);
    }

    private static String collection(String namespace) {
        return "/apis/" + API_VERSION + "/namespaces/" + namespace + "/gpuworkloads";
    }

    private static OperatorEvent eventFor(GpuWorkloadStatus status) {
        return switch (requireNonNullElse(status.reason(), "")) {
            case ManagedLifecycle.POD_REFUSED -> OperatorEvent.PodRefused;
            case "Unschedulable" -> OperatorEvent.Unschedulable;
            case "Preempted" ->
                status.state() == WorkloadState.Checkpointing ? OperatorEvent.Checkpointing : OperatorEvent.Preempted;
            default -> OperatorEvent.valueOf(requireNonNull(status.state()).name());
        };
    }
}
