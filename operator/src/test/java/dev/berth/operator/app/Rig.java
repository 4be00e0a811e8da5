package dev.berth.operator.app;

import com.fasterxml.jackson.databind.JsonNode;
import dev.berth.api.GpuNode;
import dev.berth.api.GpuNodeHistory;
import dev.berth.api.GpuQueue;
import dev.berth.api.GpuWorkload;
import dev.berth.kube.ApiException;
import dev.berth.kube.ApiRequest;
import dev.berth.operator.binding.AdmissionActivity;
import dev.berth.operator.binding.OperatorContext;
import dev.berth.operator.binding.SchedulerConfig;
import dev.berth.operator.cache.ClusterCache;
import dev.berth.operator.client.ApiServer;
import dev.berth.operator.client.OperatorEvent;
import dev.berth.operator.eviction.RequestWriter;
import dev.berth.operator.node.GpuInjection;
import dev.berth.operator.placement.Allocation;
import dev.berth.operator.placement.NodeInfo;
import dev.berth.operator.placement.PlacementPolicy;
import dev.berth.operator.placement.filter.Selector;
import dev.berth.operator.queue.WaitStatus;
import dev.berth.operator.scheduler.SchedulingStrategy;
import io.fabric8.kubernetes.api.model.HasMetadata;
import io.fabric8.kubernetes.client.utils.KubernetesSerialization;
import java.time.Duration;
import java.time.Instant;
import java.util.ArrayList;
import java.util.List;
import java.util.Optional;
import java.util.concurrent.CompletableFuture;

/** The leader's controllers over a cache that the test fills. Requests hang unless the test answers them. */
final class Rig {
    record Sent(ApiRequest request, String body, CompletableFuture<?> answer) {}

    private static final KubernetesSerialization JSON = new KubernetesSerialization();

    final List<Sent> sent = new ArrayList<>();
    final List<OperatorEvent> events = new ArrayList<>();
    private final ClusterCache cache = new ClusterCache();
    private final List<String> answering = new ArrayList<>();
    private Instant now = Instant.parse("2026-01-01T12:00:00Z");
    private int version;
    private Controllers controllers;

    void start() {
        ApiServer api = new ApiServer() {
            @Override
            public <T> CompletableFuture<T> send(ApiRequest request, Class<T> answerType) {
                CompletableFuture<T> answer = new CompletableFuture<>();
                sent.add(new Sent(request, JSON.asJson(request.body()), answer));
                return answer;
            }
        };
        SchedulerConfig config = new SchedulerConfig(
                Selector.ALL,
                Duration.ofMinutes(5),
                Duration.ofMinutes(1),
                new SchedulingStrategy(PlacementPolicy.BEST_FIT, Duration.ofSeconds(30)),
                Duration.ofSeconds(15),
                Duration.ofSeconds(20),
                Duration.ofMinutes(1),
                GpuInjection.of(GpuInjection.Mode.ENV, Optional.empty(), Optional.empty()));
        OperatorContext context = new OperatorContext(
                cache, api, (_, reason, _) -> events.add(reason), config, () -> "id-" + version++, () -> now);
        controllers = Controllers.start(
                context, new RequestWriter(cache, context.pods(), context.events()), new AdmissionActivity());
        pass(1);
    }

    /** Runs the controllers for so many seconds. The agents that have not been cut off renew their Leases. */
    void pass(int seconds) {
        pass(seconds, 100);
    }

    void pass(int seconds, int stepMillis) {
        for (int step = 0; step < seconds * 1000 / stepMillis; step++) {
            answering.forEach(node -> put(
                    "coordination.k8s.io/v1",
                    "Lease",
                    node,
                    "",
                    "spec: {renewTime: '%s'}".formatted(now.plusNanos(1000))));
            controllers.step();
            now = now.plusMillis(stepMillis);
        }
    }

    ClusterCache cache() {
        return cache;
    }

    Controllers controllers() {
        return controllers;
    }

    Instant now() {
        return now;
    }

    void remove(HasMetadata object) {
        cache.remove(object);
    }

    void cutOff(String node) {
        answering.remove(node);
    }

    WaitStatus whyWaiting(String pod) {
        return controllers.whyWaiting(pod).orElseThrow();
    }

    /** The node on which the pod has a grant, or an empty string. */
    String nodeOf(String pod) {
        return controllers.snapshot().nodes().stream()
                .filter(node -> node.allocations().stream()
                        .anyMatch(each -> each.pod().name().equals(pod) && each.state() != Allocation.State.NOMINATED))
                .map(NodeInfo::name)
                .findFirst()
                .orElse("");
    }

    /** The requests whose method and path, such as {@code PATCH /api/v1/...}, match the pattern. */
    List<Sent> requests(String pattern) {
        return sent.stream()
                .filter(each -> (each.request.method() + " " + each.request.path()).matches(pattern))
                .toList();
    }

    /** Answers the open requests that match. Success suits only those whose answer is not read. */
    void answer(String pattern, int code) {
        requests(pattern).forEach(each -> {
            if (code == 200) {
                each.answer.complete(null);
            } else {
                each.answer.completeExceptionally(
                        new ApiException(code, JSON.unmarshal("{\"message\": \"no, says a policy\"}", JsonNode.class)));
            }
        });
        pass(1);
    }

    @SuppressWarnings("unchecked")
    void answerWith(String pattern, String json) {
        requests(pattern)
                .forEach(each ->
                        ((CompletableFuture<JsonNode>) each.answer).complete(JSON.unmarshal(json, JsonNode.class)));
    }

    /** A node with one GPU of 16Gi. {@code spec} is more of its GpuNode's spec, and each answer comes from {@link #accepted}. */
    void node(String name, String spec, String... answers) {
        answering.add(name);
        taint(name, "");
        put(
                "berth.dev/v1",
                "GpuNode",
                name,
                "",
                "spec: {%s}, status: {bootId: b, observedGeneration: 1, conditions: [{type: Ready, status: 'True'}], gpus: [{uuid: %s-gpu, model: T4, totalMiB: 16384, usableMiB: 16384, available: true}], grants: [%s]}"
                        .formatted(spec, name, String.join(", ", answers)));
    }

    void taint(String node, String key) {
        put(
                "v1",
                "Node",
                node,
                "",
                "spec: {taints: [%s]}, status: {allocatable: {pods: 100}}"
                        .formatted(key.isEmpty() ? "" : "{effect: NoExecute, key: " + key + "}"));
    }

    /** A grant, or the agent's acceptance of it. Its ID is the pod's name, as is the pod's UID. */
    static String accepted(String pod, String node, int gib, String more) {
        return "{id: %s, bootId: b, accepted: true, pod: {namespace: ns, name: %1$s, uid: %1$s, owner: owner}, gpus: [{uuid: %s-gpu, vramMiB: %d}], %s}"
                .formatted(pod, node, gib * 1024, more);
    }

    void gated(String name, int gib, String annotations, String metadata, String spec) {
        gatedIn("ns", name, gib, annotations, metadata, spec);
    }

    void gatedIn(String namespace, String name, int gib, String annotations, String metadata, String spec) {
        put(
                "v1",
                "Pod",
                name,
                "namespace: %s, annotations: {berth.dev/vram: %dGi, %s}, %s"
                        .formatted(namespace, gib, annotations, metadata),
                "spec: {schedulingGates: [{name: berth.dev/gpu}], %s}".formatted(spec));
    }

    void running(String name, String node, int gib, String annotations, String metadata) {
        pinned(name, node, gib, annotations, metadata, "phase: Running");
    }

    void pinned(String name, String node, int gib, String annotations, String metadata, String status) {
        put(
                "v1",
                "Pod",
                name,
                "namespace: ns, annotations: {berth.dev/vram: %dGi, berth.dev/grant-id: %s, berth.dev/assigned-node: %s, berth.dev/assigned-gpus: %3$s-gpu, berth.dev/assigned-mib: '%d', %s}, %s"
                        .formatted(gib, name, node, gib * 1024, annotations, metadata),
                "spec: {nodeName: %s}, status: {%s}".formatted(node, status));
    }

    void history(String node, String spec) {
        put("berth.dev/v1", "GpuNodeHistory", node, "", "spec: {%s}".formatted(spec));
    }

    void namespace(String name, String annotations) {
        put("v1", "Namespace", name, "annotations: {%s}".formatted(annotations), "");
    }

    void workload(String name, String status) {
        put(
                "berth.dev/v1",
                "GpuWorkload",
                name,
                "namespace: ns",
                "spec: {vram: 10Gi, priority: 9, template: {spec: {}}}, status: {%s}".formatted(status));
    }

    static String ownedBy(String kind) {
        return "ownerReferences: [{apiVersion: v1, kind: %s, name: owner, uid: owner, controller: true}]"
                .formatted(kind);
    }

    String beingDeleted() {
        return "deletionTimestamp: '%s'".formatted(now.plusSeconds(30));
    }

    void put(String apiVersion, String kind, String name, String metadata, String rest) {
        // An empty part leaves two commas in a row, which YAML does not allow.
        String yaml =
                "---\n{apiVersion: %s, kind: %s, metadata: {name: %s, uid: %3$s, generation: 1, resourceVersion: '%d', creationTimestamp: '%s', %s}, %s}"
                        .formatted(apiVersion, kind, name, ++version, now, metadata, rest)
                        .replaceAll(",(\\s*,)+", ",");
        cache.put(
                switch (kind) {
                    case "GpuNode" -> JSON.unmarshal(yaml, GpuNode.class);
                    case "GpuNodeHistory" -> JSON.unmarshal(yaml, GpuNodeHistory.class);
                    case "GpuQueue" -> JSON.unmarshal(yaml, GpuQueue.class);
                    case "GpuWorkload" -> JSON.unmarshal(yaml, GpuWorkload.class);
                    default -> JSON.<HasMetadata>unmarshal(yaml);
                });
    }
}
