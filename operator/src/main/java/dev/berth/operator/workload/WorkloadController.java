package dev.berth.operator.workload;

import static java.util.Objects.requireNonNull;
import static java.util.Objects.requireNonNullElse;

import dev.berth.api.GpuWorkload;
import dev.berth.api.GpuWorkloadStatus;
import dev.berth.api.PodRef;
import dev.berth.api.PodUsage;
import dev.berth.api.WorkloadState;
import dev.berth.kube.ApiException;
import dev.berth.operator.binding.GrantTracker;
import dev.berth.operator.binding.OperatorContext;
import dev.berth.operator.cache.ClusterCache;
import dev.berth.operator.cache.GpuPod;
import dev.berth.operator.cache.PodRecord;
import dev.berth.operator.cache.WorkloadRecord;
import dev.berth.operator.client.ObjectKey;
import dev.berth.operator.client.OperatorEvent;
import dev.berth.operator.client.WorkQueue;
import dev.berth.operator.placement.QueueOrder;
import dev.berth.operator.placement.share.QueueConfig;
import dev.berth.operator.queue.QueuePositions;
import dev.berth.operator.queue.WaitReason;
import dev.berth.operator.usage.WorkloadMeter;
import java.time.Duration;
import java.time.Instant;
import java.util.HashMap;
import java.util.Map;
import java.util.Optional;
import java.util.concurrent.CompletableFuture;

/** Keeps each GpuWorkload's status, and the pod of one that has a template, up to date. */
public final class WorkloadController {
    private static final Duration RETRY_POD = Duration.ofSeconds(5);
    private static final Duration AWAIT_LAST_FIGURES = Duration.ofSeconds(2);

    /** A pod that was sent to the API server. It is not sent again before this time. */
    private record Creation(String podName, String hash, Instant retryAt) {}

    private final OperatorContext context;
    private final ClusterCache cache;
    private final GrantTracker grants;
    private final ExitTracker exits;
    private final QueueUpdater waits;
    private final ReplacementTracker replacements;
    private final ThawRules thaws;
    private final WorkloadWriter writer;
    private final WorkQueue queue;
    private final QueuePositions positions = new QueuePositions();
    private final Map<String, Creation> creations = new HashMap<>();

    public WorkloadController(
            OperatorContext context,
            GrantTracker grants,
            ExitTracker exits,
            QueueUpdater waits,
            ReplacementTracker replacements) {
        this.context = context;
        this.cache = context.cache();
        this.grants = grants;
        this.exits = exits;
        this.waits = waits;
        this.replacements = replacements;
        this.thaws = new ThawRules(cache, grants);
        this.writer = new WorkloadWriter(context);
        this.queue = new WorkQueue(GpuWorkload.KIND, 8, context.clock(), this::reconcile);
    }

    public WorkQueue queue() {
        return queue;
    }

    public void mark(WorkloadRecord workload) {
        queue.add(new ObjectKey(workload.namespace(), workload.uid()));
    }

    public QueuePositions positions() {
        return positions;
    }

    public void markPod(String podUid) {
        updatePosition(podUid);
        cache.workloadsOf(podUid).forEach(this::mark);
        exits.lastSeen(podUid).flatMap(cache::creatorOf).ifPresent(this::mark);
    }

    /** Every gated pod has a position, unless no GPU could ever hold it. So has a frozen pod that wants to go on. */
    private void updatePosition(String podUid) {
        cache.gpuPod(podUid)
                .filter(pod ->
                        (pod.gated() && pod.live()) || thaws.awaitingThaw(pod).isPresent())
                .filter(_ -> waits.whyWaiting(podUid)
                        .filter(wait -> wait.reason() == WaitReason.NoCardFits)
                        .isEmpty())
                .ifPresentOrElse(
                        pod -> positions.put(
                                cache.queueOf(pod).orElse(QueueConfig.IMPLICIT),
                                new QueueOrder(
                                        pod.gated() && waits.replacesIdlePod(pod, replacements.workloadOf(pod))
                                                ? Integer.MIN_VALUE
                                                : cache.priorityOf(pod),
                                        replacements.workloadOf(pod).queuedAt(),
                                        podUid)),
                        () -> positions.remove(podUid));
    }

    private CompletableFuture<?> reconcile(ObjectKey key) {
        // A state that this release does not know may be a final one, so that workload is left alone.
        WorkloadRecord workload = cache.workloads()
                .withUid(key.id())
                .filter(each -> !each.deleting() && each.status().state() != WorkloadState.Unknown)
                .orElse(null);
        if (workload == null || workload.podUid().isPresent()) {
            creations.remove(key.id());
        }
        if (workload == null) {
            return WorkQueue.done();
        }
        Optional<String> podUid =
                workload.podUid().or(() -> ownPodByName(workload).map(GpuPod::uid));
        boolean settled = workload.finished()
                && (workload.mirrorOf().isEmpty()
                        || MirrorStatus.expiry(workload.status()).isPresent());
        if (podUid.isPresent() && !settled && !exits.knows(podUid.get())) {
            return confirmGone(key, workload, podUid.get());
        }
        Optional<ObservedPod> observed = podUid.map(uid -> observe(workload, uid));
        lookAgain(key, workload, observed);
        return workload.mirrorOf().isPresent()
                ? mirror(key, workload, observed.orElseThrow())
                : CompletableFuture.allOf(deleteAbandonedPods(workload), manage(key, workload, observed));
    }

    /** A pod's creation can land after the status has given that pod up, as it does when the workload is suspended. */
    private CompletableFuture<?> deleteAbandonedPods(WorkloadRecord workload) {
        return CompletableFuture.allOf(cache.gatedPodsOf(workload.uid()).stream()
                .filter(pod -> pod.live() && !workload.names(pod))
                .map(context.pods()::deleteUnchanged)
                .toArray(CompletableFuture<?>[]::new));
    }

    private CompletableFuture<?> manage(ObjectKey key, WorkloadRecord workload, Optional<ObservedPod> observed) {
        ManagedLifecycle.Step step =
                ManagedLifecycle.next(workload, observed, context.clock().instant());
        GpuWorkloadStatus status = metered(workload, step.status());
        if (step.then() == ManagedLifecycle.Then.CREATE_POD) {
            return create(key, workload, status, observed);
        }
        CompletableFuture<?> written =
                status.equals(workload.status()) ? WorkQueue.done() : writer.writeStatus(workload, status);
        return step.then() == ManagedLifecycle.Then.DELETE_POD
                ? written.thenCompose(_ -> context.pods()
                        .deleteUnchanged(observed.flatMap(ObservedPod::pod).orElseThrow()))
                : written;
    }

    /** The status is written first even if it is the same. That write is conditional, so no later pod can exist. */
    private CompletableFuture<?> create(
            ObjectKey key, WorkloadRecord workload, GpuWorkloadStatus status, Optional<ObservedPod> last) {
        String name = requireNonNull(status.podName());
        Instant now = context.clock().instant();
        Creation sent = creations.get(key.id());
        if (sent != null
                && sent.podName.equals(name)
                && sent.hash.equals(workload.template().hash())
                && sent.retryAt.isAfter(now)) {
            queue.addAt(key, sent.retryAt);
            return WorkQueue.done();
        }
        return writer.writeStatus(workload, status).thenCompose(_ -> {
            if (last.filter(pod -> pod.verdict() instanceof ExitVerdict.Unseen).isPresent()) {
                context.events()
                        .publish(
                                WorkloadWriter.about(workload),
                                OperatorEvent.ExitUnknown,
                                "Its pod was deleted before the operator or the agent saw how it ended, so the work runs again.");
            }
            creations.put(key.id(), new Creation(name, workload.template().hash(), now.plus(RETRY_POD)));
            queue.addAt(key, now.plus(RETRY_POD));
            return writer.createPod(workload, name)
                    .exceptionallyCompose(failure -> onRefused(key, name, ApiException.of(failure)));
        });
    }

    /** A quota's message changes with each try, so only the first is stored. */
    private CompletableFuture<Void> onRefused(ObjectKey key, String podName, ApiException refusal) {
        boolean ownPod = refusal.code() == 409
                && cache.pods()
                        .named(key.namespace() + "/" + podName)
                        .map(pod -> key.id().equals(pod.ref().owner()))
                        .orElse(true);
        return cache.workloads()
                .withUid(key.id())
                .filter(latest -> !ownPod
                        && latest.podUid().isEmpty()
                        && !ManagedLifecycle.POD_REFUSED.equals(latest.status().reason()))
                .map(latest -> writer.writeStatus(
                        latest,
                        ManagedLifecycle.refused(
                                latest, refusal.message(), context.clock().instant())))
                .orElseGet(CompletableFuture::allOf);
    }

    private CompletableFuture<?> mirror(ObjectKey key, WorkloadRecord mirror, ObservedPod observed) {
        Instant now = context.clock().instant();
        GpuWorkloadStatus status = metered(mirror, MirrorStatus.next(mirror, observed, now));
        Optional<Instant> expiry = MirrorStatus.expiry(status);
        if (expiry.filter(time -> !time.isAfter(now)).isPresent()) {
            return writer.delete(mirror);
        }
        expiry.ifPresent(time -> queue.addAt(key, time));
        return status.equals(mirror.status()) ? WorkQueue.done() : writer.writeStatus(mirror, status);
    }

    /** The cache may be behind, so the API server is asked before a pod counts as gone. */
    private CompletableFuture<?> confirmGone(ObjectKey key, WorkloadRecord workload, String podUid) {
        PodRef pod = new PodRef(
                workload.namespace(), requireNonNullElse(workload.status().podName(), workload.name()), podUid, null);
        return context.pods().fetch(pod).thenAccept(found -> {
            if (found.isEmpty()) {
                exits.onNeverSeen(podUid);
            }
            queue.addAt(key, context.clock().instant().plus(found.isEmpty() ? Duration.ZERO : RETRY_POD));
        });
    }

    private ObservedPod observe(WorkloadRecord workload, String podUid) {
        updatePosition(podUid);
        Optional<GpuPod> pod = exits.lastSeen(podUid);
        return new ObservedPod(
                podUid,
                pod,
                cache.gpuPod(podUid).isPresent(),
                exits.verdictOn(podUid),
                pod.map(cache::priorityOf).orElse(0),
                pod.flatMap(cache::queueOf),
                waits.whyWaiting(podUid),
                positions.show(podUid, Optional.ofNullable(workload.status().queuePosition())),
                pod.flatMap(grants::answerFor),
                workload.mirrorOf().flatMap(replacements::toStore),
                pod.filter(each -> each.request().freezes() && each.live())
                        .map(each -> new ObservedFreeze(
                                grants.inForceFor(podUid),
                                cache.isSuspended(each),
                                thaws.awaitingThaw(each).isPresent())));
    }

    /** Nothing else reports on a pod that has gone, so its verdict and its last figures are looked for. */
    private void lookAgain(ObjectKey key, WorkloadRecord workload, Optional<ObservedPod> pod) {
        GpuWorkloadStatus.Metered metered = workload.status().metered();
        if (pod.isPresent() && pod.get().verdict() instanceof ExitVerdict.Undecided undecided) {
            queue.addAt(key, undecided.until());
        }
        if (metered != null
                && cache.gpuPod(metered.podUid()).isEmpty()
                && usage(metered.node(), metered.podUid())
                        .filter(usage -> usage.endedAt() == null)
                        .isPresent()) {
            queue.addAt(key, context.clock().instant().plus(AWAIT_LAST_FIGURES));
        }
    }

    private Optional<GpuPod> ownPodByName(WorkloadRecord workload) {
        return Optional.ofNullable(workload.status().podName())
                .flatMap(name -> cache.pods().named(workload.namespace() + "/" + name))
                .flatMap(PodRecord::asGpuPod)
                .filter(pod -> workload.uid().equals(pod.ref().owner()));
    }

    private GpuWorkloadStatus metered(WorkloadRecord workload, GpuWorkloadStatus status) {
        return WorkloadMeter.next(
                workload.status(), status, this::usage, context.clock().instant());
    }

    /** What the agent of that node says the pod has used, also for a while after its end. */
    private Optional<PodUsage> usage(String node, String podUid) {
        return cache.gpuNodes()
                .named(node)
                .flatMap(found -> found.status().pods().stream()
                        .filter(usage -> usage.pod().uid().equals(podUid))
                        .findFirst());
    }
}
