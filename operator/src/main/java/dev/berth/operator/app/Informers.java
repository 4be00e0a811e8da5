package dev.berth.operator.app;

import dev.berth.api.GpuNode;
import dev.berth.api.GpuWorkload;
import dev.berth.api.PowerPolicy;
import dev.berth.operator.cache.ClusterCache;
import dev.berth.operator.cache.InformerStore;
import dev.berth.operator.cache.ObjectCache;
import dev.berth.operator.cache.Storage;
import io.fabric8.kubernetes.api.model.HasMetadata;
import io.fabric8.kubernetes.api.model.LimitRange;
import io.fabric8.kubernetes.api.model.Namespace;
import io.fabric8.kubernetes.api.model.Node;
import io.fabric8.kubernetes.api.model.PersistentVolume;
import io.fabric8.kubernetes.api.model.PersistentVolumeClaim;
import io.fabric8.kubernetes.api.model.Pod;
import io.fabric8.kubernetes.api.model.ResourceQuota;
import io.fabric8.kubernetes.api.model.batch.v1.Job;
import io.fabric8.kubernetes.api.model.coordination.v1.Lease;
import io.fabric8.kubernetes.api.model.policy.v1.PodDisruptionBudget;
import io.fabric8.kubernetes.api.model.storage.StorageClass;
import io.fabric8.kubernetes.client.KubernetesClient;
import io.fabric8.kubernetes.client.KubernetesClientException;
import java.time.Duration;
import java.util.Map;
import java.util.concurrent.CompletableFuture;
import java.util.concurrent.Executor;
import java.util.concurrent.locks.LockSupport;
import java.util.function.Supplier;
import java.util.stream.Collectors;
import org.slf4j.Logger;
import org.slf4j.LoggerFactory;

/** The watches that fill the cache. */
final class Informers {
    private static final Logger LOG = LoggerFactory.getLogger(Informers.class);
    private static final long PAGE = 500;

    private static final Duration LEASE_POLL = Duration.ofSeconds(10);
    private static final Duration RETRY = Duration.ofSeconds(1);

    private final KubernetesClient client;
    private final Executor loop;

    Informers(KubernetesClient client, Executor loop) {
        this.client = client;
        this.loop = loop;
    }

    /** Completes when the cache is full. The watches keep trying while the API server is away, and end with the client. */
    CompletableFuture<Void> start(ClusterCache cache, String namespace) {
        Storage storage = cache.storage();
        return CompletableFuture.allOf(
                        watch(cache.pods(), Pod::new),
                        watch(cache.nodes(), Node::new),
                        watch(cache.gpuNodes(), GpuNode::new),
                        watch(cache.workloads(), GpuWorkload::new),
                        watch(cache.policies(), PowerPolicy::new),
                        watch(cache.namespaces(), Namespace::new),
                        watch(cache.budgets(), PodDisruptionBudget::new),
                        watch(cache.jobs(), Job::new),
                        watch(cache.limits().quotas(), ResourceQuota::new),
                        watch(cache.limits().ranges(), LimitRange::new),
                        watch(storage.claims(), PersistentVolumeClaim::new),
                        watch(storage.volumes(), PersistentVolume::new),
                        watch(storage.classes(), StorageClass::new),
                        pollLeases(new InformerStore<>(cache.leases(), Lease::new, loop), namespace))
                .thenRunAsync(() -> LOG.debug("The cache is full"), loop);
    }

    /** Every agent renews its Lease all the time, and one list now and then costs far less than a watch event for each. */
    private CompletableFuture<Void> pollLeases(InformerStore<Lease> store, String namespace) {
        CompletableFuture<Void> listed = new CompletableFuture<>();
        Thread.startVirtualThread(() -> {
            while (true) {
                try {
                    Map<String, Lease> leases = client.leases().inNamespace(namespace).list().getItems().stream()
                            .collect(Collectors.toMap(store::getKey, lease -> lease));
                    store.keySet()
                            .filter(key -> !leases.containsKey(key))
                            .toList()
                            .forEach(store::remove);
                    leases.forEach(store::put);
                    listed.complete(null);
                } catch (KubernetesClientException e) {
                    LOG.warn("Cannot list the agents' Leases, and will try again: {}", e.getMessage());
                }
                LockSupport.parkNanos((listed.isDone() ? LEASE_POLL : RETRY).toNanos());
            }
        });
        return listed;
    }

    private <T extends HasMetadata> CompletableFuture<Void> watch(ObjectCache<T, ?> cache, Supplier<T> blank) {
        return client.resources(cache.type())
                .inAnyNamespace()
                .withLimit(PAGE)
                .runnableInformer(0)
                .removeNamespaceIndex()
                .itemStore(new InformerStore<>(cache, blank, loop))
                .exceptionHandler((_, error) -> {
                    LOG.warn(
                            "Cannot watch {} objects, and will try again: {}",
                            cache.type().getSimpleName(),
                            error.getMessage());
                    return true;
                })
                .start()
                .toCompletableFuture();
    }
}
