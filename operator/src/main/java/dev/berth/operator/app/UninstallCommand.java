package dev.berth.operator.app;

import static java.util.Objects.requireNonNullElse;

import com.fasterxml.jackson.databind.node.JsonNodeFactory;
import com.fasterxml.jackson.databind.node.ObjectNode;
import dev.berth.api.GpuNode;
import dev.berth.api.GpuQueue;
import dev.berth.api.GpuWorkload;
import dev.berth.api.GpuWorkloadStatus;
import dev.berth.api.Names;
import dev.berth.api.PodRef;
import dev.berth.api.WorkloadState;
import dev.berth.kube.Clients;
import dev.berth.kube.EventPublisher;
import dev.berth.operator.autoscaling.NodeMark;
import dev.berth.operator.autoscaling.PlaceholderPods;
import dev.berth.operator.cache.ClusterCache;
import dev.berth.operator.cache.GpuNodeRecord;
import dev.berth.operator.cache.GpuPod;
import dev.berth.operator.cache.PodReader;
import dev.berth.operator.cache.RecordReaders;
import dev.berth.operator.usage.UsageAttribution;
import dev.berth.operator.usage.UsageRecorder;
import dev.berth.operator.usage.store.ApiUsageStore;
import dev.berth.operator.workload.jobs.JobAccounting;
import io.fabric8.kubernetes.api.model.EventBuilder;
import io.fabric8.kubernetes.api.model.HasMetadata;
import io.fabric8.kubernetes.api.model.Node;
import io.fabric8.kubernetes.api.model.Pod;
import io.fabric8.kubernetes.api.model.Status;
import io.fabric8.kubernetes.client.KubernetesClient;
import io.fabric8.kubernetes.client.KubernetesClientException;
import io.fabric8.kubernetes.client.dsl.base.PatchContext;
import io.fabric8.kubernetes.client.dsl.base.PatchType;
import java.time.Instant;
import java.time.temporal.ChronoUnit;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import java.util.Set;
import java.util.stream.Stream;
import picocli.CommandLine.Command;
import picocli.CommandLine.Option;

@Command(
        name = "uninstall",
        description =
                "After Berth's manifests are deleted: records the last usage, removes GpuNodes, mirrors, placeholders, the marks on Nodes and the leader's Lease, and tells each waiting pod why it will not start and each frozen pod that does not fit why it stays frozen. Running pods are left alone.")
public final class UninstallCommand implements Runnable {
    private static final String REASON = "BerthUninstalled";
    private static final String MESSAGE =
            "Berth was uninstalled while this waited for a GPU, so nothing will remove the scheduling gate "
                    + Names.SCHEDULING_GATE
                    + ". Install Berth again, or delete this and ask for the GPU in another way.";

    private static final String FROZEN_MESSAGE =
            "Berth was uninstalled while this was frozen, and its GPU has no room for it. Install Berth again to have it thawed once there is room, or delete it.";

    @Option(names = "--namespace", description = "Where the operator ran. Default: ${DEFAULT-VALUE}.")
    private String namespace = "berth-system";

    @Override
    public void run() {
        try (KubernetesClient client = Clients.connect(Clients.configure("berth-operator"))) {
            releaseAutoscaler(client);
            String now = Instant.now().truncatedTo(ChronoUnit.SECONDS).toString();
            for (Pod pod : Stream.concat(
                            client.pods().inAnyNamespace().withField("spec.nodeName", "").list().getItems().stream(),
                            client
                                    .pods()
                                    .inAnyNamespace()
                                    .withLabel("batch.kubernetes.io/job-name")
                                    .withoutField("spec.nodeName", "")
                                    .list()
                                    .getItems()
                                    .stream())
                    .toList()) {
                PodReader.read(pod)
                        .asGpuPod()
                        .ifPresent(gpuPod -> unlessGone(() -> {
                            if (gpuPod.gated()) {
                                explainToPod(client, pod, MESSAGE, now);
                            } else if (gpuPod.live() && gpuPod.requests().jobFinalizerRemoved()) {
                                giveBackToJob(client, pod, gpuPod);
                            }
                        }));
            }
            for (GpuWorkload workload :
                    client.resources(GpuWorkload.class).inAnyNamespace().list().getItems()) {
                unlessGone(() -> cleanUp(client, workload));
            }
            List<GpuNode> gpuNodes = client.resources(GpuNode.class).list().getItems();
            gpuNodes.stream()
                    .flatMap(node -> UnthawablePods.on(GpuNodeRecord.of(node)).stream())
                    .forEach(pod -> explainToFrozen(client, pod, now));
            recordUsage(client, gpuNodes);
            // The agents' Leases belong to these, and go with them.
            gpuNodes.forEach(node -> client.resource(node).delete());
            client.leases()
                    .inNamespace(namespace)
                    .withName(LeaderElection.LEASE)
                    .delete();
        }
    }

    /** A placeholder could still buy a node, and a mark would keep one for ever. */
    private void releaseAutoscaler(KubernetesClient client) {
        client.pods().inNamespace(namespace).withLabel(PlaceholderPods.LABEL).delete();
        for (Node node : client.nodes().list().getItems()) {
            NodeMark.patch(RecordReaders.node(node), Set.of())
                    .ifPresent(patch -> unlessGone(() -> client.resource(node)
                            .subresource("status")
                            .patch(PatchContext.of(PatchType.JSON_MERGE), patch.toString())));
        }
    }

    /** The GpuNodes hold what was used since the operator's last round, and perhaps newer cordons. */
    private static void recordUsage(KubernetesClient client, List<GpuNode> gpuNodes) {
        ClusterCache cache = new ClusterCache();
        client.namespaces().list().getItems().forEach(cache::put);
        client.resources(GpuQueue.class).list().getItems().forEach(cache::put);
        Instant now = Instant.now();
        UsageRecorder recorder = UsageRecorder.load(
                new ApiUsageStore(client), new UsageAttribution(_ -> Optional.empty(), cache::queueOf), now);
        for (GpuNode node : gpuNodes) {
            recorder.onChange(GpuNodeRecord.of(node), now);
            // A later install must not charge anybody for the time without Berth.
            recorder.onRemoval(node.getMetadata().getName(), now);
        }
        recorder.flush(now);
    }

    private static void giveBackToJob(KubernetesClient client, Pod pod, GpuPod gpuPod) {
        ObjectNode patch = JsonNodeFactory.instance.objectNode();
        JobAccounting.reveal(gpuPod, patch);
        client.resource(pod)
                .patch(
                        PatchContext.of(PatchType.JSON_MERGE),
                        client.getKubernetesSerialization().asJson(patch));
    }

    private static void explainToFrozen(KubernetesClient client, PodRef frozen, String now) {
        System.out.println(frozen.qualifiedName() + " stays frozen, because its GPU has no room for it.");
        client
                .pods()
                .inNamespace(frozen.namespace())
                .withField("metadata.name", frozen.name())
                .list()
                .getItems()
                .stream()
                .filter(pod -> pod.getMetadata().getUid().equals(frozen.uid()))
                .forEach(pod -> unlessGone(() -> explainToPod(client, pod, FROZEN_MESSAGE, now)));
    }

    /** The event is where people look, and the condition outlasts it. */
    private static void explainToPod(KubernetesClient client, Pod pod, String message, String now) {
        Map<String, String> condition = Map.of(
                "type",
                "berth.dev/Uninstalled",
                "status",
                "True",
                "reason",
                REASON,
                "message",
                message,
                "lastTransitionTime",
                now);
        patchStatus(client, pod, PatchType.STRATEGIC_MERGE, Map.of("conditions", List.of(condition)));
        client.resource(new EventBuilder()
                        .withNewMetadata()
                        .withGenerateName("berth.")
                        .withNamespace(pod.getMetadata().getNamespace())
                        .endMetadata()
                        .withInvolvedObject(EventPublisher.about(pod))
                        .withType("Warning")
                        .withReason(REASON)
                        .withMessage(message)
                        .withFirstTimestamp(now)
                        .withLastTimestamp(now)
                        .withNewSource("berth-operator", null)
                        .build())
                .create();
    }

    private static void cleanUp(KubernetesClient client, GpuWorkload workload) {
        WorkloadState state =
                requireNonNullElse(workload.getStatus(), GpuWorkloadStatus.NONE).state();
        if (workload.mirroredPodUid().isPresent()) {
            client.resource(workload).delete();
        } else if (state == null || state == WorkloadState.Queued || state == WorkloadState.Rejected) {
            patchStatus(client, workload, PatchType.JSON_MERGE, Map.of("reason", REASON, "message", MESSAGE));
        }
    }

    private static void patchStatus(
            KubernetesClient client, HasMetadata object, PatchType type, Map<String, ?> status) {
        client.resource(object)
                .subresource("status")
                .patch(
                        PatchContext.of(type),
                        client.getKubernetesSerialization().asJson(Map.of("status", status)));
    }

    /** The object, or its whole namespace, may be going too. */
    private static void unlessGone(Runnable write) {
        try {
            write.run();
        } catch (KubernetesClientException e) {
            if (e.getCode() != 404 && !isNamespaceTerminating(e)) {
                throw e;
            }
        }
    }

    private static boolean isNamespaceTerminating(KubernetesClientException failure) {
        return Optional.ofNullable(failure.getStatus()).map(Status::getDetails).stream()
                .flatMap(details -> details.getCauses().stream())
                .anyMatch(cause -> "NamespaceTerminating".equals(cause.getReason()));
    }
}
