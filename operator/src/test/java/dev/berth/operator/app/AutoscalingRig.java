package dev.berth.operator.app;

import com.fasterxml.jackson.databind.JsonNode;
import com.fasterxml.jackson.databind.node.ObjectNode;
import dev.berth.kube.ApiException;
import dev.berth.kube.ApiRequest;
import dev.berth.operator.autoscaling.Autoscaler;
import dev.berth.operator.autoscaling.AutoscalingConfig;
import dev.berth.operator.autoscaling.AutoscalingController;
import dev.berth.operator.client.ApiServer;
import dev.berth.operator.client.OperatorEvent;
import io.fabric8.kubernetes.api.model.HasMetadata;
import io.fabric8.kubernetes.api.model.Node;
import io.fabric8.kubernetes.api.model.Pod;
import io.fabric8.kubernetes.client.utils.KubernetesSerialization;
import java.util.ArrayList;
import java.util.List;
import java.util.Map;
import java.util.TreeMap;
import java.util.concurrent.CompletableFuture;
import java.util.stream.Collectors;
import java.util.stream.IntStream;

/** The autoscaling controller beside the real scheduler, with an API server that applies its writes at once. */
final class AutoscalingRig implements ApiServer {
    private static final KubernetesSerialization JSON = new KubernetesSerialization();

    final Rig rig;
    final List<String> writes = new ArrayList<>();
    final List<OperatorEvent> events = new ArrayList<>();
    Autoscaler autoscaler = Autoscaler.CLUSTER_AUTOSCALER;
    boolean refusesPods;
    private final Map<String, ObjectNode> objects = new TreeMap<>();
    private AutoscalingController controller;
    private int version;

    AutoscalingRig() {
        this(new Rig());
        rig.start();
    }

    AutoscalingRig(Rig rig) {
        this.rig = rig;
        restart();
    }

    void restart() {
        controller = new AutoscalingController(
                rig.cache(),
                this,
                (_, reason, _) -> events.add(reason),
                new AutoscalingConfig("berth", Map.of("gpu", "true"), "image"),
                rig::now);
    }

    /** Runs the scheduler for so many seconds, and then the controller once. */
    void pass(int seconds) {
        rig.pass(seconds, seconds < 30 ? 250 : 5000);
        controller.reconcile(autoscaler, rig.controllers().scheduler()).join();
    }

    /** Adds a Node whose agent has not reported yet. {@code labels} are more labels, in YAML. */
    void join(String name, String labels) {
        store(
                "/api/v1/nodes/" + name,
                JSON.unmarshal(
                        "---\n{apiVersion: v1, kind: Node, metadata: {name: %s, labels: {gpu: 'true', kubernetes.io/hostname: %1$s, %s}}, status: {allocatable: {pods: 100, cpu: 8}}}"
                                .formatted(name, labels),
                        ObjectNode.class));
    }

    /** Adds a node whose agent reports so many GPUs, and goes on answering. */
    void node(String name, int gpus, int gib, String labels) {
        rig.node(name, "");
        join(name, labels);
        String reported = IntStream.range(0, gpus)
                .mapToObj(i -> "{index: %d, uuid: %s-%1$d, model: T4, usableMiB: %d, available: true}"
                        .formatted(i, name, gib * 1024))
                .collect(Collectors.joining(", "));
        rig.put(
                "berth.dev/v1",
                "GpuNode",
                name,
                "",
                "spec: {}, status: {bootId: b, observedGeneration: 1, conditions: [{type: Ready, status: 'True'}], gpus: [%s]}"
                        .formatted(reported));
    }

    void removeNode(String name) {
        rig.cutOff(name);
        var _ = send(ApiRequest.deleteUid("/api/v1/nodes/" + name, name), JsonNode.class);
    }

    void patchNode(String name, String yaml) {
        var _ = send(
                ApiRequest.mergePatch("/api/v1/nodes/" + name, JSON.unmarshal("---\n" + yaml, ObjectNode.class)),
                JsonNode.class);
    }

    Node node(String name) {
        return JSON.convertValue(objects.get("/api/v1/nodes/" + name), Node.class);
    }

    List<Pod> placeholders() {
        return objects.entrySet().stream()
                .filter(each -> each.getKey().contains("/pods/"))
                .map(each -> JSON.convertValue(each.getValue(), Pod.class))
                .toList();
    }

    @Override
    public <T> CompletableFuture<T> send(ApiRequest request, Class<T> answerType) {
        writes.add(request.method());
        String path = request.path().replaceFirst("(/status)?\\?.*", "");
        ObjectNode body = JSON.convertValue(request.body(), ObjectNode.class);
        switch (request.method()) {
            case "POST" -> {
                if (refusesPods) {
                    return CompletableFuture.failedFuture(new ApiException(403, body));
                }
                store(path + "/" + body.at("/metadata/name").asText(), body);
            }
            case "PATCH" -> objects.computeIfPresent(path, (_, object) -> cached(merge(object, body)));
            default -> rig.remove(typed(objects.remove(path)));
        }
        return CompletableFuture.completedFuture(answerType.cast(body));
    }

    private void store(String path, ObjectNode object) {
        objects.put(path, cached(object));
    }

    private ObjectNode cached(ObjectNode object) {
        object.withObject("/metadata")
                .put("uid", object.at("/metadata/name").asText())
                .put("resourceVersion", "" + ++version);
        rig.cache().put(typed(object));
        return object;
    }

    private static HasMetadata typed(ObjectNode object) {
        return JSON.unmarshal(object.toString());
    }

    private static ObjectNode merge(ObjectNode object, JsonNode patch) {
        patch.properties().forEach(field -> {
            if (field.getValue().isNull()) {
                object.remove(field.getKey());
            } else if (field.getValue().isObject()) {
                merge(object.withObjectProperty(field.getKey()), field.getValue());
            } else {
                object.set(field.getKey(), field.getValue());
            }
        });
        return object;
    }
}
