package dev.berth.operator.binding;

import com.fasterxml.jackson.databind.JsonNode;
import com.fasterxml.jackson.databind.node.JsonNodeFactory;
import com.fasterxml.jackson.databind.node.ObjectNode;
import dev.berth.api.Names;
import dev.berth.kube.ApiException;
import dev.berth.kube.ApiRequest;
import dev.berth.operator.cache.GpuPod;
import dev.berth.operator.client.ApiServer;
import dev.berth.operator.client.WorkQueue;
import java.net.HttpURLConnection;
import java.net.URLEncoder;
import java.nio.charset.StandardCharsets;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.concurrent.CompletableFuture;
import java.util.stream.IntStream;

/**
 * Creates and allocates the ResourceClaim of a pod that gets its GPUs by DRA. The allocation names placeholders and no
 * node, so the grant stays the only record of the GPUs, and a new grant needs no new claim.
 */
final class ClaimAllocator {
    /** Kubernetes takes this off when the claim's pod has ended, and then deletes the claim. */
    private static final String FINALIZER = "resource.kubernetes.io/delete-protection";

    private static final String API_VERSION = "resource.k8s.io/v1";

    private final ApiServer api;

    /** By the pod's UID. */
    private final Map<String, CompletableFuture<?>> allocations = new HashMap<>();

    ClaimAllocator(ApiServer api) {
        this.api = api;
    }

    /** Completes when the pod's claim is allocated, and at once for a pod without one. It can be repeated. */
    CompletableFuture<?> allocate(GpuPod pod) {
        return pod.scheduling()
                .claim()
                .<CompletableFuture<?>>map(name -> allocations.compute(
                        pod.uid(),
                        (_, known) -> known == null || known.isCompletedExceptionally() ? send(pod, name) : known))
                .orElseGet(WorkQueue::done);
    }

    void forget(String podUid) {
        allocations.remove(podUid);
    }

    private CompletableFuture<?> send(GpuPod pod, String name) {
        String collection = "/apis/" + API_VERSION + "/namespaces/" + pod.ref().namespace() + "/resourceclaims";
        String path = collection + "/" + URLEncoder.encode(name, StandardCharsets.UTF_8);
        return api.send(ApiRequest.create(collection, claim(pod, name)), JsonNode.class)
                .exceptionallyCompose(failure -> ApiException.of(failure).code() == HttpURLConnection.HTTP_CONFLICT
                        ? api.send(ApiRequest.get(path), JsonNode.class)
                        : CompletableFuture.failedFuture(failure))
                .thenCompose(stored -> {
                    if (!stored.at("/metadata/ownerReferences/0/uid").asText().equals(pod.uid())) {
                        throw new ApiException(
                                HttpURLConnection.HTTP_FORBIDDEN,
                                JsonNodeFactory.instance
                                        .objectNode()
                                        .put("message", "its ResourceClaim belongs to another pod"));
                    }
                    return stored.at("/status/allocation").isObject()
                            ? CompletableFuture.completedFuture(stored)
                            : api.send(ApiRequest.mergePatch(path + "/status", allocation(pod)), JsonNode.class);
                });
    }

    private static ObjectNode claim(GpuPod pod, String name) {
        ObjectNode claim = JsonNodeFactory.instance
                .objectNode()
                .put("apiVersion", API_VERSION)
                .put("kind", "ResourceClaim");
        ObjectNode meta = claim.putObject("metadata").put("name", name);
        meta.putArray("finalizers").add(FINALIZER);
        meta.putArray("ownerReferences")
                .addPOJO(new GpuPod.Owner("v1", "Pod", pod.ref().name(), pod.uid(), true, false));
        requestsOf(pod)
                .forEach(request -> claim.withArray("/spec/devices/requests")
                        .addObject()
                        .put("name", request)
                        .putObject("exactly")
                        .put("deviceClassName", Names.DRA_DRIVER));
        return claim;
    }

    private static ObjectNode allocation(GpuPod pod) {
        ObjectNode patch = JsonNodeFactory.instance.objectNode();
        requestsOf(pod)
                .forEach(request -> patch.withArray("/status/allocation/devices/results")
                        .addObject()
                        .put("request", request)
                        .put("driver", Names.DRA_DRIVER)
                        .put("pool", Names.CLAIM)
                        .put("device", request));
        return patch;
    }

    private static List<String> requestsOf(GpuPod pod) {
        int parts = pod.containerGpus()
                .divide(pod.request().gpus(), pod.request().containers())
                .size();
        return parts == 0
                ? List.of(Names.CLAIM_REQUEST)
                : IntStream.range(0, parts).mapToObj(Names::claimRequestOf).toList();
    }
}
