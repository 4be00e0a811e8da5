package dev.berth.agent.app;

import com.fasterxml.jackson.databind.JsonNode;
import com.fasterxml.jackson.databind.node.ObjectNode;
import dev.berth.agent.kube.NodeClient;
import dev.berth.agent.kube.PodStore;
import dev.berth.agent.kube.StoredGpuNode;
import dev.berth.api.CheckpointRequest;
import dev.berth.api.DisruptionCause;
import dev.berth.api.EvictionRequest;
import dev.berth.api.GpuAssignment;
import dev.berth.api.GpuNode;
import dev.berth.api.GpuNodeSpec;
import dev.berth.api.GpuNodeStatus;
import dev.berth.api.Grant;
import dev.berth.api.Names;
import dev.berth.api.PodRequests;
import dev.berth.request.CheckpointSignal;
import dev.berth.request.RequestKey;
import io.fabric8.kubernetes.api.model.Pod;
import io.fabric8.kubernetes.api.model.PodBuilder;
import io.fabric8.kubernetes.client.utils.KubernetesSerialization;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import java.util.TreeMap;
import java.util.concurrent.CompletableFuture;
import java.util.function.Consumer;
import java.util.stream.Stream;

/** A GpuNode and its node's pods, with conditional writes that can be made to fail. */
final class FakeCluster implements NodeClient {
    enum Fault {
        NONE,
        REPLY_LOST,
        REQUEST_LOST,
        SPEC_CHANGED_MEANWHILE
    }

    static final String NODE = "node-0";

    /** The latest version of each pod, by grant ID. */
    final Map<String, Pod> pods = new TreeMap<>();

    Fault nextWrite = Fault.NONE;
    int writes;

    /** While set, a write is stored only when this completes. */
    CompletableFuture<Void> stall;

    private StoredGpuNode node = new StoredGpuNode("uid", "1", 1, new GpuNode().getSpec(), GpuNodeStatus.NONE);
    private PodStore store = new PodStore(NODE, () -> {});
    private boolean exists = true;

    GpuNodeStatus status() {
        return node.status();
    }

    List<Grant> grants() {
        return node.spec().grants();
    }

    void propose(Grant... grants) {
        setGrants(Stream.concat(grants().stream(), Stream.of(grants)).toList());
    }

    void withdraw(String id) {
        setGrants(grants().stream().filter(grant -> !grant.id().equals(id)).toList());
    }

    void configure(String headroom, int maxPodsPerGpu, boolean devicePlugin) {
        patchSpec("{devicePlugin: %s, policy: {vramHeadroom: %s, maxPodsPerGpu: %s}}"
                .formatted(devicePlugin, headroom, maxPodsPerGpu));
    }

    void subtractStrangers() {
        patchSpec("{policy: {unmanagedProcesses: Subtract}}");
    }

    /** Merges a YAML mapping into the spec. Lists are replaced. */
    void patchSpec(String yaml) {
        KubernetesSerialization json = new KubernetesSerialization();
        ObjectNode spec = json.convertValue(node.spec(), ObjectNode.class);
        spec.set("policy", json.convertValue(node.spec().policyOrDefaults(), ObjectNode.class));
        merge(spec, json.unmarshal("---\n" + yaml, ObjectNode.class));
        setSpec(json.convertValue(spec, GpuNodeSpec.class));
    }

    void bind(Grant grant) {
        PodBuilder pod = new PodBuilder()
                .withNewMetadata()
                .withNamespace(grant.pod().namespace())
                .withName(grant.pod().name())
                .withUid(grant.pod().uid())
                .addToAnnotations(new GpuAssignment(grant.id(), NODE, grant.gpus()).annotations())
                .addToAnnotations(RequestKey.CONTAINERS.annotation(), "main")
                .addToAnnotations(grant.exclusive() ? Map.of("berth.dev/gpus", "1") : Map.of("berth.dev/vram", "1Gi"))
                .endMetadata()
                .withNewStatus()
                .withPhase("Running")
                .addNewContainerStatus()
                .withName("main")
                .withRestartCount(0)
                .endContainerStatus()
                .endStatus();
        if (grant.pod().owner() != null) {
            pod.editMetadata()
                    .addNewOwnerReference()
                    .withKind("GpuWorkload")
                    .withUid(grant.pod().owner())
                    .withController(true)
                    .endOwnerReference()
                    .endMetadata();
        }
        pods.put(grant.id(), pod.build());
        edit(grant, _ -> {});
    }

    /** Changes the pod, and delivers the new version as the watch would. */
    void edit(Grant grant, Consumer<Pod> change) {
        Pod pod = pods.get(grant.id());
        if (pod != null) {
            change.accept(pod);
            store.put(grant.id(), pod);
        }
    }

    /** The pod's checkpoint grace is the default of 30 s. */
    void nameSignal(Grant grant, CheckpointSignal signal) {
        edit(
                grant,
                pod -> pod.getMetadata()
                        .getAnnotations()
                        .put(RequestKey.CHECKPOINT_SIGNAL.annotation(), signal.name()));
    }

    void setRequests(Grant grant, PodRequests requests) {
        edit(
                grant,
                pod -> requests.annotations()
                        .forEach((key, value) ->
                                pod.getMetadata().getAnnotations().compute(key, (_, _) -> value)));
    }

    void requestCheckpoint(Grant grant, String id) {
        int restarts = pods.get(grant.id())
                .getStatus()
                .getContainerStatuses()
                .getFirst()
                .getRestartCount();
        setRequests(
                grant,
                PodRequests.of(new CheckpointRequest(
                        id, DisruptionCause.CheckpointRequested, "Asked.", Long.MAX_VALUE, false, false, restarts)));
    }

    void requestEviction(Grant grant, String id, DisruptionCause cause) {
        setRequests(grant, PodRequests.of(new EvictionRequest(id, cause, "Evicted.", Long.MAX_VALUE, false)));
    }

    /** Closes the pod's checkpoint request, or cancels its eviction. */
    void closeRequest(Grant grant) {
        PodRequests requests =
                PodRequests.read(pods.get(grant.id()).getMetadata().getAnnotations());
        setRequests(
                grant,
                PodRequests.of(requests.eviction()
                        .map(eviction -> eviction.cancel(0))
                        .orElseGet(() -> requests.checkpoint().orElseThrow().close())));
    }

    void trackByJob(Grant grant, boolean tracked) {
        edit(grant, pod -> pod.getMetadata().setFinalizers(tracked ? List.of(Names.JOB_FINALIZER) : List.of()));
    }

    void restartContainer(Grant grant) {
        edit(
                grant,
                pod -> pod.getStatus()
                        .getContainerStatuses()
                        .forEach(status -> status.setRestartCount(status.getRestartCount() + 1)));
    }

    void setPhase(Grant grant, String phase) {
        edit(grant, pod -> pod.getStatus().setPhase(phase));
    }

    void markDeleted(Grant grant) {
        edit(grant, pod -> pod.getMetadata().setDeletionTimestamp("2026-01-01T00:00:00Z"));
    }

    void remove(Grant grant) {
        pods.remove(grant.id());
        store.remove(grant.id());
    }

    void end(Grant grant) {
        setPhase(grant, "Failed");
        withdraw(grant.id());
    }

    /** A new run of the agent lists the pods, and knows nothing of their earlier versions. */
    void restartWatch() {
        store = new PodStore(NODE, () -> {});
        pods.forEach(store::put);
    }

    void delete() {
        exists = false;
    }

    void recreate(List<Grant> grants) {
        exists = true;
        node = new StoredGpuNode(node.uid() + "+", nextVersion(), 0, node.spec(), GpuNodeStatus.NONE);
        setGrants(grants);
    }

    void store(GpuNodeStatus status) {
        node = new StoredGpuNode(node.uid(), nextVersion(), node.generation(), node.spec(), status);
    }

    @Override
    public Optional<View> view() {
        return Optional.of(store.view(exists ? Optional.of(node) : Optional.empty()));
    }

    @Override
    public CompletableFuture<Outcome> write(StoredGpuNode over, GpuNodeStatus status) {
        return stall == null
                ? CompletableFuture.completedFuture(apply(over, status))
                : stall.thenApply(_ -> apply(over, status));
    }

    private static void merge(ObjectNode into, JsonNode patch) {
        patch.forEachEntry((name, value) -> {
            if (value.isObject()) {
                merge(into.withObjectProperty(name), value);
            } else {
                into.set(name, value);
            }
        });
    }

    private Outcome apply(StoredGpuNode over, GpuNodeStatus status) {
        Fault fault = nextWrite;
        nextWrite = Fault.NONE;
        if (fault == Fault.REQUEST_LOST) {
            return Outcome.UNKNOWN;
        }
        if (fault == Fault.SPEC_CHANGED_MEANWHILE) {
            setSpec(node.spec());
        }
        if (!over.resourceVersion().equals(node.resourceVersion())) {
            return Outcome.OUTDATED;
        }
        writes++;
        store(status);
        return fault == Fault.REPLY_LOST ? Outcome.UNKNOWN : Outcome.STORED;
    }

    private void setGrants(List<Grant> grants) {
        setSpec(new GpuNodeSpec(grants, null, node.spec().policy(), node.spec().devicePlugin())
                .withAdministratorsFieldsOf(node.spec())
                .withFreezes(node.spec().freezes()));
    }

    private void setSpec(GpuNodeSpec spec) {
        node = new StoredGpuNode(node.uid(), nextVersion(), node.generation() + 1, spec, node.status());
    }

    private String nextVersion() {
        return Long.toString(Long.parseLong(node.resourceVersion()) + 1);
    }
}
