package dev.berth.operator.app;

import com.fasterxml.jackson.databind.JsonNode;
import dev.berth.kube.ApiException;
import dev.berth.kube.ApiRequest;
import dev.berth.kube.Reflector;
import dev.berth.kube.RestClient;
import dev.berth.operator.cache.ClusterCache;
import dev.berth.operator.cache.ObjectCache;
import dev.berth.operator.cache.SliceRecord;
import dev.berth.operator.cache.StorageCache;
import io.fabric8.kubernetes.api.model.HasMetadata;
import io.fabric8.kubernetes.api.model.coordination.v1.Lease;
import io.fabric8.kubernetes.api.model.coordination.v1.LeaseList;
import io.fabric8.kubernetes.client.informers.cache.Cache;
import java.time.Duration;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import java.util.Set;
import java.util.concurrent.CompletableFuture;
import java.util.concurrent.Executor;
import java.util.concurrent.locks.LockSupport;
import java.util.function.Supplier;
import java.util.stream.Collectors;
import java.util.stream.Stream;
import org.slf4j.Logger;
import org.slf4j.LoggerFactory;

/** The watches that fill the cache. */
final class Informers {
    private static final Logger LOG = LoggerFactory.getLogger(Informers.class);

    private static final Duration LEASE_POLL = Duration.ofSeconds(10);
    private static final Duration RETRY = Duration.ofSeconds(1);

    private final RestClient client;
    private final Executor loop;

    Informers(RestClient client, Executor loop) {
        this.client = client;
        this.loop = loop;
    }

    /** Completes when the cache is full. The watches keep trying while the API server is away. */
    CompletableFuture<Void> start(ClusterCache cache, String namespace) {
        StorageCache storage = cache.storage();
        return CompletableFuture.allOf(
                        watch(cache.pods()),
                        watch(cache.nodes()),
                        watch(cache.gpuNodes()),
                        watch(cache.histories()),
                        watch(cache.workloads()),
                        watch(cache.policies()),
                        watch(cache.queues()),
                        watch(cache.namespaces()),
                        watch(cache.budgets()),
                        watch(cache.jobs()),
                        watch(cache.slices(), this::gpuSlicesPath),
                        watch(storage.claims()),
                        watch(storage.volumes()),
                        watch(storage.classes()),
                        watch(storage.drivers()),
                        watch(storage.capacities()),
                        watch(storage.attachLimits()),
                        watch(cache.limits().quotas()),
                        watch(cache.limits().ranges()),
                        pollLeases(cache.leases().storeOn(loop), namespace))
                .thenRunAsync(() -> LOG.debug("The cache is full"), loop);
    }

    /** Before Kubernetes 1.34 a cluster serves ResourceSlices in a beta version, or not at all. */
    private Optional<String> gpuSlicesPath() {
        List<String> served = client.find("/apis/resource.k8s.io", JsonNode.class)
                .map(group -> group.path("versions").findValuesAsText("version"))
                .orElse(List.of());
        return Stream.of("v1", "v1beta2", "v1beta1")
                .filter(served::contains)
                .findFirst()
                .map(version -> "/apis/resource.k8s.io/" + version + "/resourceslices?fieldSelector=spec.driver%3D"
                        + SliceRecord.GPU_DRIVER);
    }

    /** Every agent renews its Lease all the time, and one list now and then costs far less than a watch event for each. */
    private CompletableFuture<Void> pollLeases(Reflector.Store<Lease> store, String namespace) {
        CompletableFuture<Void> listed = new CompletableFuture<>();
        ApiRequest list = ApiRequest.get("/apis/coordination.k8s.io/v1/namespaces/" + namespace + "/leases");
        Thread.startVirtualThread(() -> {
            Set<String> known = Set.of();
            while (true) {
                try {
                    Map<String, Lease> leases = client.send(list, LeaseList.class).getItems().stream()
                            .collect(Collectors.toMap(Cache::metaNamespaceKeyFunc, lease -> lease));
                    known.stream().filter(key -> !leases.containsKey(key)).forEach(store::remove);
                    known = Set.copyOf(leases.keySet());
                    leases.forEach(store::put);
                    listed.complete(null);
                } catch (ApiException e) {
                    LOG.warn("Cannot list the agents' Leases, and will try again: {}", e.getMessage());
                }
                LockSupport.parkNanos((listed.isDone() ? LEASE_POLL : RETRY).toNanos());
            }
        });
        return listed;
    }

    private <T extends HasMetadata> CompletableFuture<Void> watch(ObjectCache<T, ?> cache) {
        Class<T> type = cache.type();
        String api = HasMetadata.getGroup(type).isEmpty() ? "/api/" : "/apis/";
        return watch(
                cache, () -> Optional.of(api + HasMetadata.getApiVersion(type) + "/" + HasMetadata.getPlural(type)));
    }

    private <T extends HasMetadata> CompletableFuture<Void> watch(
            ObjectCache<T, ?> cache, Supplier<Optional<String>> collection) {
        return new Reflector<>(client, client.decoder(cache.type()), collection, cache.storeOn(loop)).start();
    }
}
