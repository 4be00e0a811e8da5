package dev.berth.operator.client;

import com.fasterxml.jackson.databind.JsonNode;
import com.fasterxml.jackson.databind.node.JsonNodeFactory;
import com.fasterxml.jackson.databind.node.ObjectNode;
import dev.berth.api.PodAnnotation;
import dev.berth.api.PodRef;
import dev.berth.kube.ApiException;
import dev.berth.kube.ApiRequest;
import dev.berth.operator.cache.ClusterCache;
import dev.berth.operator.cache.GpuPod;
import dev.berth.operator.cache.PodReader;
import dev.berth.operator.cache.PodRecord;
import io.fabric8.kubernetes.api.model.Pod;
import java.time.Duration;
import java.util.Optional;
import java.util.concurrent.CompletableFuture;

/** The operator's requests about pods. Each write is conditional on the version or the UID that it was decided from. */
public final class PodWriter {
    private final ApiServer api;
    private final ClusterCache cache;

    public PodWriter(ApiServer api, ClusterCache cache) {
        this.api = api;
        this.cache = cache;
    }

    /** A merge patch that changes nothing yet, and that the server applies only to this version of the pod. */
    public static ObjectNode patchFor(GpuPod pod) {
        ObjectNode patch = JsonNodeFactory.instance.objectNode();
        patch.putObject("metadata").put("resourceVersion", pod.resourceVersion());
        return patch;
    }

    /** Asks the API server itself, for when the cache may be behind. */
    public CompletableFuture<Optional<PodRecord>> fetch(PodRef pod) {
        return ApiException.unlessMissing(api.send(ApiRequest.get(path(pod)), Pod.class))
                .thenApply(found -> found.map(PodReader::read)
                        .filter(each -> each.ref().uid().equals(pod.uid())));
    }

    public CompletableFuture<JsonNode> create(String namespace, JsonNode pod, boolean dryRun) {
        ApiRequest request = ApiRequest.create("/api/v1/namespaces/" + namespace + "/pods", pod);
        return api.send(dryRun ? request.dryRun() : request, JsonNode.class);
    }

    public CompletableFuture<?> patch(GpuPod pod, ObjectNode patch) {
        return api.send(ApiRequest.mergePatch(path(pod.ref()), patch), Pod.class)
                .thenAccept(cache::assume);
    }

    /** The status subresource takes annotations too, and webhooks that are registered for pods do not see it. */
    public CompletableFuture<?> patchStatus(GpuPod pod, ObjectNode patch) {
        return api.send(ApiRequest.mergePatch(path(pod.ref()) + "/status", patch), Pod.class)
                .thenAccept(cache::assume);
    }

    /** Fails if the API server would not let Berth add an annotation to the pod. */
    public CompletableFuture<?> checkPatchable(GpuPod pod) {
        ObjectNode patch = JsonNodeFactory.instance.objectNode();
        patch.withObject("/metadata/annotations").put(PodAnnotation.GRANT_EPOCH.key(), Long.toString(pod.epoch() + 1));
        return api.send(ApiRequest.mergePatch(path(pod.ref()), patch).dryRun(), JsonNode.class);
    }

    /** Fails if the API server would not evict the pod. It reserves nothing in a disruption budget. */
    public CompletableFuture<?> checkEvictable(PodRef pod) {
        return api.send(eviction(pod, Duration.ZERO).dryRun(), JsonNode.class);
    }

    public CompletableFuture<?> evict(PodRef pod, Duration grace) {
        return api.send(eviction(pod, grace), JsonNode.class);
    }

    public CompletableFuture<?> delete(PodRef pod, Duration grace) {
        return api.send(ApiRequest.delete(path(pod), deleteOptions(pod, grace)), JsonNode.class);
    }

    /** Deletes the pod only if it has not changed, so that a pod that was ungated meanwhile keeps running. */
    public CompletableFuture<?> deleteUnchanged(GpuPod pod) {
        ObjectNode options = deleteOptions(pod.ref(), Duration.ZERO);
        options.withObject("/preconditions").put("resourceVersion", pod.resourceVersion());
        return api.send(ApiRequest.delete(path(pod.ref()), options), JsonNode.class);
    }

    private static ApiRequest eviction(PodRef pod, Duration grace) {
        ObjectNode eviction = JsonNodeFactory.instance
                .objectNode()
                .put("apiVersion", "policy/v1")
                .put("kind", "Eviction");
        eviction.putObject("metadata").put("name", pod.name()).put("namespace", pod.namespace());
        eviction.set("deleteOptions", deleteOptions(pod, grace));
        return ApiRequest.create(path(pod) + "/eviction", eviction);
    }

    private static ObjectNode deleteOptions(PodRef pod, Duration grace) {
        // A grace of 0 would drop the object without waiting for the kubelet to stop the containers.
        ObjectNode options = JsonNodeFactory.instance
                .objectNode()
                .put("apiVersion", "v1")
                .put("kind", "DeleteOptions")
                .put("gracePeriodSeconds", Math.max(1, grace.toSeconds()));
        options.putObject("preconditions").put("uid", pod.uid());
        return options;
    }

    private static String path(PodRef pod) {
        return "/api/v1/namespaces/" + pod.namespace() + "/pods/" + pod.name();
    }
}
