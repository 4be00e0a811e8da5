package dev.berth.operator.eviction;

import com.fasterxml.jackson.databind.node.ObjectNode;
import dev.berth.api.DisruptionCause;
import dev.berth.api.EvictionRequest;
import dev.berth.api.PodAnnotation;
import dev.berth.api.PodRequests;
import dev.berth.operator.cache.BudgetRecord;
import dev.berth.operator.cache.ClusterCache;
import dev.berth.operator.cache.GpuPod;
import dev.berth.operator.client.EventSink;
import dev.berth.operator.client.OperatorEvent;
import dev.berth.operator.client.PodWriter;
import dev.berth.operator.workload.jobs.JobAccounting;
import java.time.Instant;
import java.util.EnumSet;
import java.util.HashMap;
import java.util.Map;
import java.util.Optional;
import java.util.Set;
import java.util.concurrent.CompletableFuture;

/** Stores checkpoint and eviction requests on pods. The same patch keeps a Job from counting the pod's exit. */
public final class RequestWriter {
    private static final Set<DisruptionCause> URGENT =
            EnumSet.of(DisruptionCause.MemoryPressure, DisruptionCause.VramOverrun, DisruptionCause.GpuFailed);

    private final ClusterCache cache;
    private final PodWriter pods;
    private final JobAccounting jobs;
    private final EventSink events;
    /** The pods whose eviction requests are on their way, by UID. */
    private final Map<String, GpuPod> inFlight = new HashMap<>();

    public RequestWriter(ClusterCache cache, PodWriter pods, EventSink events) {
        this.cache = cache;
        this.pods = pods;
        this.jobs = new JobAccounting(cache);
        this.events = events;
    }

    CompletableFuture<?> write(GpuPod pod, PodRequests requests) {
        ObjectNode patch = PodWriter.patchFor(pod);
        requests.annotations().forEach(patch.withObject("/metadata/annotations")::put);
        if (requests.jobFinalizerRemoved()) {
            jobs.hide(pod, patch);
        } else if (pod.requests().jobFinalizerRemoved()) {
            JobAccounting.reveal(pod, patch);
        }
        return pods.patch(pod, patch);
    }

    /** Writes a new request, and leaves an event that says why. */
    CompletableFuture<?> announce(GpuPod pod, PodRequests requests) {
        return write(pod, requests.withSignalAt(signalTime(pod, requests)))
                .thenRun(() -> events.publish(
                        pod.ref(),
                        eventFor(requests.cause().orElseThrow()),
                        requests.detail().orElseThrow()));
    }

    /** Writes the request only if a dry run shows that the pod could be evicted. */
    CompletableFuture<?> announceIfEvictable(GpuPod pod, EvictionRequest request) {
        inFlight.put(pod.uid(), pod);
        return pods.checkEvictable(pod.ref())
                .thenCompose(_ -> announce(pod, PodRequests.of(request)))
                .whenComplete((_, _) -> inFlight.remove(pod.uid()));
    }

    /** Records for the leader that somebody wants the pod evicted, if a dry run shows that it could be. */
    CompletableFuture<?> noteEvictionCall(GpuPod pod, Instant now) {
        ObjectNode patch = PodWriter.patchFor(pod);
        patch.withObject("/metadata/annotations").put(PodAnnotation.EVICTION_CALLED_AT.key(), now.toString());
        return pods.checkEvictable(pod.ref()).thenCompose(_ -> pods.patch(pod, patch));
    }

    /**
     * The budget, if any, that the pods which are checkpointing have used up. A dry run reserves nothing and a job may
     * exit on its signal, so those pods are counted here.
     */
    Optional<BudgetRecord> exhaustedBudget(GpuPod pod) {
        Map<String, GpuPod> leaving = new HashMap<>(inFlight);
        cache.withEvictionRequest(pod.ref().namespace()).forEach(other -> leaving.put(other.uid(), other));
        leaving.values()
                .removeIf(other -> other.uid().equals(pod.uid())
                        || !other.live()
                        || !other.health().ready());
        return cache.budgetsOver(pod).stream()
                .filter(budget -> pod.health().ready()
                        && leaving.values().stream()
                                        .filter(other ->
                                                cache.budgetsOver(other).contains(budget))
                                        .count()
                                >= budget.disruptionsAllowed())
                .findFirst();
    }

    /** A gang's new request is held until the leader releases them all. One that the watchdog raised cannot wait for that. */
    private static long signalTime(GpuPod pod, PodRequests requests) {
        if (pod.gang().isEmpty()
                || !pod.namesSignal()
                || requests.cause().filter(URGENT::contains).isPresent()) {
            return PodRequests.AT_ONCE;
        }
        return requests.id().equals(pod.requests().id()) ? pod.requests().signalAt() : PodRequests.HELD;
    }

    static OperatorEvent eventFor(DisruptionCause cause) {
        return switch (cause) {
            case Preempted -> OperatorEvent.Preempted;
            case CheckpointRequested -> OperatorEvent.CheckpointRequested;
            case GangStopped -> OperatorEvent.GangStopped;
            case Drained -> OperatorEvent.Drained;
            case Idle -> OperatorEvent.Idle;
            case Suspended -> OperatorEvent.Suspended;
            case Unschedulable -> OperatorEvent.Unschedulable;
            case MemoryPressure -> OperatorEvent.MemoryPressure;
            case VramOverrun -> OperatorEvent.VramOverrun;
            case GpuFailed -> OperatorEvent.GpuFailed;
            case Evicted, Deleted, Unknown -> OperatorEvent.EvictionRequested;
        };
    }
}
