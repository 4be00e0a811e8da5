package dev.berth.operator.eviction;

import dev.berth.api.CheckpointReport;
import dev.berth.api.EvictionRequest;
import dev.berth.api.PodRequests;
import dev.berth.kube.ApiException;
import dev.berth.operator.binding.SchedulerConfig;
import dev.berth.operator.cache.BudgetRecord;
import dev.berth.operator.cache.ClusterCache;
import dev.berth.operator.cache.GpuPod;
import dev.berth.operator.cache.PodRecord;
import dev.berth.operator.client.WorkQueue;
import java.time.Duration;
import java.time.Instant;
import java.time.InstantSource;
import java.util.Optional;
import java.util.concurrent.CompletableFuture;
import java.util.function.Supplier;

/**
 * Answers for calls to the eviction API, such as those of {@code kubectl drain}. A running pod that names a signal gets
 * an eviction request, and the caller is told to retry. The leader evicts the pod once it has checkpointed.
 */
public final class EvictionInterceptor {

    private static final String CHECKPOINTING =
            "The pod is saving a checkpoint, and Berth evicts it when that is done.";

    private final ClusterCache cache;
    private final RequestWriter requests;
    private final SchedulerConfig config;
    private final EvictionRequestFactory factory;
    private final InstantSource clock;

    public EvictionInterceptor(
            ClusterCache cache,
            RequestWriter requests,
            SchedulerConfig config,
            Supplier<String> ids,
            InstantSource clock) {
        this.cache = cache;
        this.requests = requests;
        this.config = config;
        this.factory = new EvictionRequestFactory(config, ids);
        this.clock = clock;
    }

    /**
     * Must be called on the cache's thread. The result says why the caller must retry, and is empty to let the call pass.
     *
     * @param uid the caller's precondition, if it has one
     */
    public CompletableFuture<Optional<String>> review(String namespace, String name, Optional<String> uid) {
        GpuPod pod = cache.pods()
                .named(namespace + "/" + name)
                .flatMap(PodRecord::asGpuPod)
                .filter(each ->
                        canCheckpoint(each) && uid.map(each.uid()::equals).orElse(true))
                .orElse(null);
        Instant now = clock.instant();
        if (pod == null) {
            return CompletableFuture.completedFuture(Optional.empty());
        }
        Optional<EvictionRequest> earlier = pod.requests().eviction();
        if (earlier.isPresent()) {
            // Past the deadline the call goes through, so that a drain does not depend on there being a leader.
            return CompletableFuture.completedFuture(Optional.of(CHECKPOINTING)
                    .filter(_ -> now.toEpochMilli() < earlier.get().deadline()));
        }
        Optional<BudgetRecord> budget = requests.exhaustedBudget(pod);
        if (budget.isPresent()) {
            return CompletableFuture.completedFuture(
                    Optional.of("Cannot evict the pod, as it would violate the disruption budget "
                            + budget.get().name() + ". Pods that are saving a checkpoint count against it."));
        }

        // If the request cannot be stored, the API server decides alone, and the pod's preStop hook gives it its grace.
        // Calls reach any replica, and only the leader can count a budget over all of them.
        return (cache.budgetsOver(pod).isEmpty()
                        ? requests.announceIfEvictable(pod, factory.forReason(pod, EvictionReason.EVICTION_API, now))
                        : requests.noteEvictionCall(pod, now))
                .handle((_, failure) -> failure == null
                        ? Optional.of(CHECKPOINTING)
                        : Optional.of("The pod has just changed.")
                                .filter(_ -> ApiException.of(failure).code() == 409));
    }

    /**
     * Asks a pod that is about to be deleted for its checkpoint. It must be called on the cache's thread. Berth does not
     * delete the pod itself, because another admission rule may still refuse the deletion.
     */
    public CompletableFuture<?> beforeDeletion(String podUid) {
        return cache.gpuPod(podUid)
                .filter(pod -> canCheckpoint(pod) && pod.requests().eviction().isEmpty())
                .<CompletableFuture<?>>map(pod -> requests.announce(
                        pod, PodRequests.of(factory.forReason(pod, EvictionReason.DELETION, clock.instant()))))
                .orElseGet(WorkQueue::done);
    }

    /** Whether the pod was asked to leave less than this long ago, and may still be saving. Any thread may ask. */
    public boolean isSaving(String podUid, Duration longest) {
        GpuPod pod = cache.gpuPod(podUid).filter(GpuPod::live).orElse(null);
        EvictionRequest request = pod == null ? null : pod.requests().eviction().orElse(null);
        if (pod == null || request == null) {
            return false;
        }
        Instant deadline = Instant.ofEpochMilli(request.deadline());
        Instant requestedAt = deadline.minus(config.checkpointGrace(pod));
        Instant now = clock.instant();
        return now.isBefore(deadline) && now.isBefore(requestedAt.plus(longest)) && !hasAnswered(pod, request);
    }

    /** Whether the pod has acknowledged its signal, or has no process that could. */
    private boolean hasAnswered(GpuPod pod, EvictionRequest request) {
        return pod.pin()
                .flatMap(pin -> cache.gpuNodes().named(pin.node()).flatMap(node -> node.answer(pin.grantId())))
                .flatMap(answer -> answer.reportOn(request.id()))
                .filter(report -> report.state() != CheckpointReport.State.Signalled)
                .isPresent();
    }

    private static boolean canCheckpoint(GpuPod pod) {
        return pod.live() && pod.namesSignal() && pod.phase() == PodRecord.Phase.Running;
    }
}
