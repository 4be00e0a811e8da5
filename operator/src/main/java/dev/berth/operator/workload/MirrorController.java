package dev.berth.operator.workload;

import dev.berth.api.GpuWorkload;
import dev.berth.api.PodRef;
import dev.berth.operator.binding.AdmissionActivity;
import dev.berth.operator.binding.OperatorContext;
import dev.berth.operator.cache.ClusterCache;
import dev.berth.operator.cache.GpuPod;
import dev.berth.operator.cache.PodNames;
import dev.berth.operator.cache.WorkloadRecord;
import dev.berth.operator.client.ObjectKey;
import dev.berth.operator.client.WorkQueue;
import java.time.Duration;
import java.time.Instant;
import java.time.InstantSource;
import java.util.HashMap;
import java.util.Map;
import java.util.Optional;
import java.util.concurrent.CompletableFuture;

/** Gives each of Berth's pods that no GpuWorkload made a read-only GpuWorkload of the same name. */
public final class MirrorController {
    /** By then a pod that fits has been bound, so its mirror need not record the steps before that. */
    private static final Duration SETTLE = Duration.ofSeconds(1);

    private static final Duration AWAIT_WATCH = Duration.ofSeconds(5);

    private final ClusterCache cache;
    private final WorkloadWriter writer;
    private final AdmissionActivity admissions;
    private final InstantSource clock;
    private final WorkQueue queue;
    /** By pod UID: since when it has lacked a mirror. */
    private final Map<String, Instant> lackingSince = new HashMap<>();

    private final Map<String, Instant> createdAt = new HashMap<>();

    public MirrorController(OperatorContext context, AdmissionActivity admissions) {
        this.cache = context.cache();
        this.writer = new WorkloadWriter(context);
        this.admissions = admissions;
        this.clock = context.clock();
        this.queue = new WorkQueue("mirror", 2, clock, this::reconcile);
    }

    public WorkQueue queue() {
        return queue;
    }

    public void mark(PodRef pod) {
        queue.add(ObjectKey.of(pod));
    }

    private CompletableFuture<?> reconcile(ObjectKey key) {
        GpuPod pod = cache.gpuPod(key.id()).filter(this::lacksMirror).orElse(null);
        if (pod == null) {
            lackingSince.remove(key.id());
            createdAt.remove(key.id());
            return WorkQueue.done();
        }
        Instant now = clock.instant();
        Instant since = lackingSince.computeIfAbsent(pod.uid(), _ -> now);
        // The mirror stores why a pod is evicted, so such a pod gets one at once.
        boolean mayWait =
                pod.requests().isEmpty() && (since.plus(SETTLE).isAfter(now) || admissions.shouldYield(since, now));
        if (mayWait
                || createdAt
                        .getOrDefault(pod.uid(), Instant.EPOCH)
                        .plus(AWAIT_WATCH)
                        .isAfter(now)) {
            queue.addAt(key, now.plus(SETTLE));
            return WorkQueue.done();
        }
        PodRef ref = pod.ref();
        WorkloadRecord holder = cache.workloads().named(ref.qualifiedName()).orElse(null);
        if (holder != null && holder.mirrorOf().isPresent() && !holder.deleting()) {
            queue.addAt(key, now.plus(SETTLE.dividedBy(5)));
            return holder.finished() ? moveAside(holder) : WorkQueue.done();
        }
        return writer.createMirror(
                        ref.namespace(),
                        holder == null ? ref.name() : PodNames.ofMirror(ref.name(), ref.uid()),
                        pod.uid(),
                        Optional.of(pod.lineage().slot())
                                .filter(_ -> pod.lineage().isOwnedBy("Job")),
                        pod.typed())
                .thenRun(() -> createdAt.put(pod.uid(), clock.instant()));
    }

    private boolean lacksMirror(GpuPod pod) {
        return (pod.deleteBy().isEmpty() || pod.requests().eviction().isPresent())
                && !pod.lineage().isOwnedBy(GpuWorkload.KIND)
                && cache.workloadsOf(pod.uid()).isEmpty();
    }

    /** A name belongs to the living pod. The mirror of its earlier namesake is copied under a suffix, and then deleted. */
    private CompletableFuture<?> moveAside(WorkloadRecord old) {
        String podUid = old.mirrorOf().orElseThrow();
        String name = PodNames.ofMirror(old.name(), podUid);
        WorkloadRecord copy =
                cache.workloads().named(old.namespace() + "/" + name).orElse(null);
        CompletableFuture<String> version = copy != null
                ? CompletableFuture.completedFuture(copy.resourceVersion())
                : writer.createMirror(
                                old.namespace(),
                                name,
                                podUid,
                                old.jobSlot(),
                                old.template().typed())
                        .thenApply(created -> created.getMetadata().getResourceVersion());
        return version.thenCompose(each -> writer.putStatus(old.namespace(), name, each, old.status()))
                .thenCompose(_ -> writer.delete(old));
    }
}
