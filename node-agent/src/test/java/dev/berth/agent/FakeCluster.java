package dev.berth.agent;

import com.fasterxml.jackson.databind.JsonNode;
import com.fasterxml.jackson.databind.node.ObjectNode;
import dev.berth.agent.cluster.Cluster;
import dev.berth.agent.cluster.PinnedPod;
import dev.berth.agent.cluster.StoredNode;
import dev.berth.agent.watchdog.Ward;
import dev.berth.api.GpuNode;
import dev.berth.api.GpuNodeSpec;
import dev.berth.api.GpuNodeStatus;
import dev.berth.api.Grant;
import io.fabric8.kubernetes.client.utils.KubernetesSerialization;
import java.time.Duration;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import java.util.TreeMap;
import java.util.concurrent.CompletableFuture;
import java.util.stream.Stream;

/** A GpuNode and its node's pods, with conditional writes that can be made to fail. */
final class FakeCluster implements Cluster {
    enum Fault {
        NONE,
        REPLY_LOST,
        REQUEST_LOST,
        SPEC_CHANGED_MEANWHILE
    }

    static final Ward SILENT = new Ward(Optional.empty(), Duration.ofSeconds(30), false, false, false);

    final Map<String, PinnedPod> pods = new TreeMap<>();
    Fault nextWrite = Fault.NONE;
    int writes;

    /** While set, a write is stored only when this completes. */
    CompletableFuture<Void> stall;

    private StoredNode node = new StoredNode("uid", "1", 1, new GpuNode().getSpec(), GpuNodeStatus.NONE);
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
        bind(grant, SILENT);
    }

    void bind(Grant grant, Ward ward) {
        pods.put(grant.id(), new PinnedPod(grant, true, Optional.empty(), ward, 0));
    }

    void end(Grant grant) {
        pods.computeIfPresent(grant.id(), (_, pod) -> new PinnedPod(grant, false, pod.checkpoint(), pod.ward(), 0));
        withdraw(grant.id());
    }

    /** As the operator does when it writes a displacement. */
    void record(Grant grant) {
        pods.computeIfPresent(
                grant.id(),
                (_, pod) -> new PinnedPod(
                        grant,
                        pod.live(),
                        pod.checkpoint(),
                        new Ward(pod.ward().signal(), pod.ward().grace(), false, true, false),
                        0));
    }

    void delete() {
        exists = false;
    }

    void recreate(List<Grant> grants) {
        exists = true;
        node = new StoredNode(node.uid() + "+", nextVersion(), 0, node.spec(), GpuNodeStatus.NONE);
        setGrants(grants);
    }

    void store(GpuNodeStatus status) {
        node = new StoredNode(node.uid(), nextVersion(), node.generation(), node.spec(), status);
    }

    @Override
    public Optional<View> view() {
        return Optional.of(new View(exists ? Optional.of(node) : Optional.empty(), List.copyOf(pods.values())));
    }

    @Override
    public CompletableFuture<Outcome> write(StoredNode over, GpuNodeStatus status) {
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

    private Outcome apply(StoredNode over, GpuNodeStatus status) {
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
                .withAdministratorsFieldsOf(node.spec()));
    }

    private void setSpec(GpuNodeSpec spec) {
        node = new StoredNode(node.uid(), nextVersion(), node.generation() + 1, spec, node.status());
    }

    private String nextVersion() {
        return Long.toString(Long.parseLong(node.resourceVersion()) + 1);
    }
}
