package dev.berth.operator.webhook;

import static org.assertj.core.api.Assertions.assertThat;

import com.fasterxml.jackson.databind.JsonNode;
import com.fasterxml.jackson.databind.node.MissingNode;
import com.fasterxml.jackson.databind.node.ObjectNode;
import dev.berth.adoption.ContainerGpus;
import dev.berth.adoption.Containers;
import dev.berth.adoption.NodePin;
import dev.berth.api.GpuAssignment;
import dev.berth.api.GpuNode;
import dev.berth.api.GpuShare;
import dev.berth.kube.ApiException;
import dev.berth.kube.ApiRequest;
import dev.berth.operator.binding.SchedulerConfig;
import dev.berth.operator.cache.ClusterCache;
import dev.berth.operator.client.ApiServer;
import dev.berth.operator.node.GpuInjection;
import dev.berth.request.GpuRequest;
import dev.berth.request.RequestKey;
import dev.berth.request.RequestParser;
import io.fabric8.kubernetes.api.model.HasMetadata;
import io.fabric8.kubernetes.client.utils.KubernetesSerialization;
import java.time.Duration;
import java.time.Instant;
import java.time.InstantSource;
import java.util.ArrayList;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import java.util.concurrent.CompletableFuture;
import java.util.stream.Collectors;
import java.util.stream.IntStream;

/** The pod webhooks for the Namespace "ns", whose cap on priorities is 5. The one node has GPUs of 16000 MiB. */
final class Webhook {
    private static final KubernetesSerialization JSON = new KubernetesSerialization();
    private static final long GPU_MIB = 16000;

    final PodAdmission admission;

    /** What the API server answers, by path. It fails for any other path. */
    final Map<String, JsonNode> stored = new HashMap<>();

    private final ApiServer api = new ApiServer() {
        @Override
        public <T> CompletableFuture<T> send(ApiRequest request, Class<T> answerType) {
            return stored.containsKey(request.path())
                    ? CompletableFuture.completedFuture(answerType.cast(stored.get(request.path())))
                    : CompletableFuture.failedFuture(new ApiException(503, MissingNode.getInstance()));
        }
    };
    private final ClusterCache cache = new ClusterCache();
    private final GpuInjection injection;

    Webhook() {
        this(GpuInjection.Mode.ENV);
    }

    Webhook(GpuInjection.Mode mode) {
        injection = GpuInjection.of(mode, Optional.empty(), Optional.empty());
        admission = new PodAdmission(
                new SchedulerConfig(null, Duration.ofMinutes(5), null, null, null, null, null, injection),
                cache,
                api,
                new PriorityCaps(cache.namespaces()::named, cache.namespaces()::named, 1000),
                _ -> false,
                "operator",
                InstantSource.fixed(Instant.parse("2026-01-01T00:00:00Z")));
        put("Namespace", "name: ns, annotations: {berth.dev/max-priority: '5'}", "spec: {}");
        node("small", GPU_MIB);
    }

    void node(String name, long gpuMiB) {
        put(
                "Node",
                "name: %s, labels: {size: %1$s}".formatted(name),
                "spec: {}, status: {allocatable: {example.com/nic: 1}}");
        cache.put(JSON.unmarshal(
                "metadata: {name: %s, uid: %1$s, generation: 1, resourceVersion: '1'}\nspec: {}\nstatus: {gpus: [{uuid: a, model: T4, usableMiB: %d}]}"
                        .formatted(name, gpuMiB),
                GpuNode.class));
    }

    void put(String kind, String metadata, String rest) {
        cache.put(JSON.<HasMetadata>unmarshal(
                "apiVersion: v1\nkind: %s\nmetadata: {uid: '%s', resourceVersion: '1', %s}\n%s"
                        .formatted(kind, metadata.hashCode(), metadata, rest.replace(", status:", "\nstatus:"))));
    }

    /** Calls both webhooks, as the API server does in a Namespace that adopts, and returns their warnings. */
    List<String> adopt(ObjectNode pod) {
        List<String> warnings = new ArrayList<>(allowed(admission.adoption(review(pod))));
        warnings.addAll(admit(pod));
        return warnings;
    }

    List<String> admit(ObjectNode pod) {
        return allowed(admission.pod(review(pod)));
    }

    String refusal(ObjectNode pod) {
        WebhookRequest.Answer first = admission.adoption(review(pod));
        return ((WebhookRequest.Deny) (first instanceof WebhookRequest.Deny ? first : admission.pod(review(pod))))
                .message();
    }

    /** Changes an admitted pod as its binding does. Its GPUs are called g0, g1 and so on. */
    void bind(ObjectNode pod) {
        GpuRequest request = RequestParser.parse(request(pod), RequestKey::annotation);
        GpuAssignment pin = new GpuAssignment(
                "grant",
                "small",
                IntStream.range(0, request.gpus())
                        .mapToObj(i -> new GpuShare("g" + i, request.vram().on(GPU_MIB)))
                        .toList());
        injection
                .annotations(pin, request.containers(), ContainerGpus.of(pod).orElse(ContainerGpus.NONE), Map.of())
                .forEach(pod.withObject("/metadata/annotations")::put);
        ObjectNode spec = pod.withObject("/spec");
        NodePin.add(spec, pin.node());
        spec.put("nodeName", pin.node()).remove("schedulingGates");
    }

    /** What each container of a bound pod finds in its environment, such as {@code main=g0,g1:4000 side=void}. */
    static String seen(ObjectNode pod) {
        return Containers.of(pod.path("spec"))
                .map(container -> container.path("name").asText() + "="
                        + container
                                .path("env")
                                .valueStream()
                                .filter(variable ->
                                        variable.path("name").asText().matches("NVIDIA_V.*|BERTH_VRAM_MIB"))
                                .map(variable -> valueOf(variable, pod))
                                .collect(Collectors.joining(":")))
                .collect(Collectors.joining(" "));
    }

    static Map<RequestKey, String> request(ObjectNode pod) {
        return RequestKey.read(pod.at("/metadata/annotations")
                .propertyStream()
                .collect(Collectors.toMap(
                        Map.Entry::getKey, entry -> entry.getValue().asText())));
    }

    static ObjectNode pod(String annotations, String spec) {
        return yaml("metadata: {annotations: {" + annotations + "}}\nspec: {" + spec + "}");
    }

    static ObjectNode yaml(String text) {
        return JSON.unmarshal(text, ObjectNode.class);
    }

    static String container(String name, String limits) {
        return "{name: %s, resources: {limits: {%s}, requests: {%2$s}}}".formatted(name, limits);
    }

    private static String valueOf(JsonNode variable, ObjectNode pod) {
        String path = variable.at("/valueFrom/fieldRef/fieldPath").asText();
        return path.isEmpty()
                ? variable.path("value").asText()
                : pod.at("/metadata/annotations").path(path.split("'", -1)[1]).asText();
    }

    private static WebhookRequest review(ObjectNode pod) {
        return new WebhookRequest("ns", "somebody", pod, MissingNode.getInstance(), false);
    }

    private static List<String> allowed(WebhookRequest.Answer answer) {
        assertThat(answer).isInstanceOf(WebhookRequest.Allow.class);
        return ((WebhookRequest.Allow) answer).warnings();
    }
}
