package dev.berth.operator.workload;

import dev.berth.api.GpuWorkload;
import dev.berth.api.GpuWorkloadSpec;
import dev.berth.api.Names;
import dev.berth.operator.cluster.Api;
import dev.berth.operator.cluster.ClusterCache;
import dev.berth.operator.loop.Lull;
import dev.berth.operator.state.BerthPod;
import dev.berth.operator.state.PodRecord;
import dev.berth.operator.state.WorkloadRecord;
import dev.berth.operator.story.PodNames;
import io.fabric8.kubernetes.api.model.ObjectMetaBuilder;
import io.fabric8.kubernetes.client.KubernetesClient;
import io.fabric8.kubernetes.client.KubernetesClientException;
import java.time.Instant;
import java.time.InstantSource;
import java.util.Map;
import java.util.Optional;
import java.util.Set;
import java.util.concurrent.ConcurrentHashMap;
import java.util.concurrent.Executors;
import java.util.concurrent.ScheduledExecutorService;
import java.util.concurrent.TimeUnit;
import org.slf4j.Logger;
import org.slf4j.LoggerFactory;

/** Gives each of Berth's pods that no GpuWorkload made a GpuWorkload that mirrors it. It works apart from admission. */
public final class Mirrors {
    private static final Logger LOG = LoggerFactory.getLogger(Mirrors.class);
    private static final long RETRY_SECONDS = 5;

    /** By then a pod that fits has been bound, and its mirror has none of the steps before that to tell. */
    private static final long SETTLE_SECONDS = 1;

    private final KubernetesClient client;
    private final ClusterCache cache;
    private final Lull lull;
    private final InstantSource clock;
    private final Map<String, String> nameByPod = new ConcurrentHashMap<>();
    private final Set<String> queued = ConcurrentHashMap.newKeySet();
    private final ScheduledExecutorService workers = Executors.newScheduledThreadPool(
            2, Thread.ofPlatform().name("mirrors-", 0).daemon().factory());

    /** Must be made before the cache starts. */
    public Mirrors(KubernetesClient client, ClusterCache cache, Lull lull, InstantSource clock) {
        this.lull = lull;
        this.clock = clock;
        this.client = client;
        this.cache = cache;
        cache.workloads()
                .listen((before, after) -> after.ifPresentOrElse(
                        workload -> workload.mirrorOf().ifPresent(pod -> nameByPod.put(pod, workload.name())),
                        () -> before.flatMap(WorkloadRecord::mirrorOf).ifPresent(nameByPod::remove)));
    }

    /** Starts creating mirrors, once the cache is full. */
    public void start() {
        cache.pods()
                .listen((before, after) ->
                        after.filter(pod -> before.isEmpty() || isUrgent(pod)).ifPresent(this::consider));
        cache.workloads()
                .listen((before, after) -> before.filter(_ -> after.isEmpty())
                        .flatMap(WorkloadRecord::mirrorOf)
                        .flatMap(cache.pods()::withUid)
                        .ifPresent(this::consider));
        cache.pods().records().forEach(this::consider);
    }

    Optional<String> nameOf(String podUid) {
        return Optional.ofNullable(nameByPod.get(podUid));
    }

    private boolean lacksMirror(PodRecord pod) {
        return pod.deleteBy().isEmpty()
                && pod.berth()
                        .filter(berth ->
                                berth.owner().filter(BerthPod.Owner::isWorkload).isEmpty())
                        .isPresent()
                && !nameByPod.containsKey(pod.ref().uid());
    }

    /** A pod that is to step aside is not evicted until its mirror has noted that. */
    private static boolean isUrgent(PodRecord pod) {
        return pod.displacement().isPresent();
    }

    private void consider(PodRecord pod) {
        String uid = pod.ref().uid();
        if (!lacksMirror(pod)) {
            return;
        }
        if (isUrgent(pod)) {
            Thread.startVirtualThread(() -> ensure(uid));
        } else if (queued.add(uid)) {
            Instant due = clock.instant();
            var _ = workers.schedule(
                    () -> {
                        lull.await(due);
                        ensure(uid);
                    },
                    SETTLE_SECONDS,
                    TimeUnit.SECONDS);
        }
    }

    @SuppressWarnings("FutureReturnValueIgnored") // The retry reports its own failure.
    private void ensure(String podUid) {
        try {
            cache.pods().withUid(podUid).filter(this::lacksMirror).ifPresent(pod -> {
                if (!create(pod, pod.ref().name())) {
                    create(pod, PodNames.ofMirror(pod.ref()));
                }
            });
            queued.remove(podUid);
        } catch (KubernetesClientException e) {
            LOG.warn("Could not create the mirror of the pod {}: {}", podUid, e.getMessage());
            workers.schedule(() -> ensure(podUid), RETRY_SECONDS, TimeUnit.SECONDS);
        }
    }

    /** False if the name belongs to something else. */
    private boolean create(PodRecord pod, String name) {
        GpuWorkload mirror = new GpuWorkload();
        mirror.setMetadata(new ObjectMetaBuilder()
                .withNamespace(pod.ref().namespace())
                .withName(name)
                .addToLabels(Names.MIRROR_LABEL, pod.ref().uid())
                .build());
        mirror.setSpec(GpuWorkloadSpec.of(pod.berth().orElseThrow().typed()));
        try {
            new Api(client)
                    .create(
                            "/apis/" + mirror.getApiVersion() + "/namespaces/"
                                    + pod.ref().namespace() + "/gpuworkloads",
                            mirror);
            return true;
        } catch (KubernetesClientException e) {
            if (e.getCode() != 409) {
                throw e;
            }
            return Optional.ofNullable(client.resource(mirror).get())
                    .flatMap(GpuWorkload::mirroredPodUid)
                    .equals(Optional.of(pod.ref().uid()));
        }
    }
}
