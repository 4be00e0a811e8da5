package dev.berth.operator.gang;

import com.fasterxml.jackson.databind.node.MissingNode;
import dev.berth.kube.ApiException;
import dev.berth.kube.ApiRequest;
import dev.berth.operator.binding.OperatorContext;
import dev.berth.operator.cache.ClusterCache;
import dev.berth.operator.cache.GangRef;
import dev.berth.operator.cache.PodRecord;
import dev.berth.operator.client.ApiServer;
import dev.berth.operator.client.OperatorEvent;
import io.fabric8.kubernetes.api.model.HasMetadata;
import io.fabric8.kubernetes.client.utils.KubernetesSerialization;
import java.time.Instant;
import java.util.ArrayList;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.concurrent.CompletableFuture;

/** {@link GangSizes} over a cache that the test fills, and an API server that serves {@link #objects}. */
final class GangSources {
    private static final KubernetesSerialization JSON = new KubernetesSerialization();

    final ClusterCache cache = new ClusterCache();
    final Map<String, String> objects = new HashMap<>();
    final List<String> requests = new ArrayList<>();
    final List<String> changes = new ArrayList<>();
    final List<OperatorEvent> events = new ArrayList<>();
    final GangSizes sizes;

    /** The status code for an object that is not in {@link #objects}. */
    int missingCode = 404;

    private Instant now = Instant.parse("2026-01-01T00:00:00Z");

    GangSources() {
        ApiServer api = new ApiServer() {
            @Override
            public <T> CompletableFuture<T> send(ApiRequest request, Class<T> answerType) {
                requests.add(request.path());
                return objects.containsKey(request.path())
                        ? CompletableFuture.completedFuture(
                                JSON.unmarshal("---\n" + objects.get(request.path()), answerType))
                        : CompletableFuture.failedFuture(new ApiException(missingCode, MissingNode.getInstance()));
            }
        };
        sizes = new GangSizes(
                new OperatorContext(cache, api, (_, reason, _) -> events.add(reason), null, () -> "id", () -> now),
                changes::add);
    }

    void pass(int seconds) {
        for (int second = 0; second < seconds; second++) {
            sizes.queue().dispatch();
            now = now.plusSeconds(1);
        }
    }

    GangRef gangOf(String pod) {
        return cache.pods().withUid(pod).flatMap(PodRecord::gang).orElseThrow();
    }

    GangSizes.Minimum ask(String pod) {
        String key = gangOf(pod).key();
        return sizes.minimumOf(key, cache.membersOf(key));
    }

    /** The minimum of the pod's gang, once its object has been read. */
    int gpuPods(String pod) {
        ask(pod);
        pass(1);
        return ((GangSizes.Minimum.Known) ask(pod)).gpuPods();
    }

    /** {@code owner} is the UID of a controller, or empty text. */
    void gated(String name, String owner, String labels, String annotations) {
        pod(name, owner, labels, "berth.dev/gpus: '1', " + annotations, "schedulingGates: [{name: berth.dev/gpu}]");
    }

    void running(String name, String labels) {
        pod(
                name,
                "",
                labels,
                "berth.dev/gpus: '1', berth.dev/grant-id: g, berth.dev/assigned-node: n, berth.dev/assigned-gpus: a, berth.dev/assigned-mib: '1'",
                "nodeName: n");
    }

    void withoutGpu(String name, String labels, String annotations) {
        pod(name, "", labels, annotations, "");
    }

    void put(String apiVersion, String kind, String name, String metadata, String rest) {
        cache.put(JSON.<HasMetadata>unmarshal(
                "---\n{apiVersion: %s, kind: %s, metadata: {name: %s, uid: %3$s, resourceVersion: '1', creationTimestamp: '%s', %s}, %s}"
                        .formatted(apiVersion, kind, name, now, metadata, rest)));
    }

    private void pod(String name, String owner, String labels, String annotations, String spec) {
        String reference = owner.isEmpty()
                ? ""
                : "{apiVersion: batch/v1, kind: Job, name: %s, uid: %1$s, controller: true}".formatted(owner);
        put(
                "v1",
                "Pod",
                name,
                "namespace: ns, ownerReferences: [%s], labels: {%s}, annotations: {%s}"
                        .formatted(reference, labels, annotations),
                "spec: {%s}".formatted(spec));
    }
}
