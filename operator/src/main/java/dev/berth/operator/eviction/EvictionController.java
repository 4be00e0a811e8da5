package dev.berth.operator.eviction;

import static java.util.Objects.requireNonNull;

import dev.berth.api.CheckpointRequest;
import dev.berth.api.DisruptionCause;
import dev.berth.api.EvictionRequest;
import dev.berth.api.GpuStatus;
import dev.berth.api.Pin;
import dev.berth.api.PodRef;
import dev.berth.api.PodRequests;
import dev.berth.api.RequestedCheckpoint;
import dev.berth.operator.binding.GrantState;
import dev.berth.operator.binding.GrantTracker;
import dev.berth.operator.binding.OperatorContext;
import dev.berth.operator.cache.ClusterCache;
import dev.berth.operator.cache.GpuPod;
import dev.berth.operator.cache.WorkloadRecord;
import dev.berth.operator.client.EventSink;
import dev.berth.operator.client.ObjectKey;
import dev.berth.operator.client.OperatorEvent;
import dev.berth.operator.client.PodWriter;
import dev.berth.operator.client.WorkQueue;
import dev.berth.operator.node.AgentLiveness;
import dev.berth.operator.queue.Backoffs;
import dev.berth.operator.workload.ExitTracker;
import dev.berth.operator.workload.jobs.JobAccounting;
import java.time.Duration;
import java.time.Instant;
import java.time.InstantSource;
import java.util.EnumSet;
import java.util.HashMap;
import java.util.HashSet;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import java.util.Set;
import java.util.concurrent.CompletableFuture;
import java.util.stream.Stream;

/** Gathers the facts about one pod at a time, and carries out the next step of its checkpoint or eviction. */
public final class EvictionController {
    private static final Duration NOTING_TIMEOUT = Duration.ofSeconds(3);
    /** {@code kubectl drain} calls again after this long, if it still wants the pod evicted. */
    private static final Duration CALL_VALID = Duration.ofSeconds(5);

    private static final Duration BUDGET_RETRY = Duration.ofSeconds(1);

    private final ClusterCache cache;
    private final GrantTracker grants;
    private final AgentLiveness agents;
    private final Backoffs backoffs;
    private final ExitTracker exits;
    private final PodWriter pods;
    private final RequestWriter requests;
    private final EventSink events;
    private final InstantSource clock;
    private final EvictionStateMachine machine;
    private final Preemptions preemptions;
    private final WorkQueue queue;
    /** By pod UID: when the wait for its GpuWorkload's status ends. */
    private final Map<String, Instant> notingEnds = new HashMap<>();

    private final Set<String> unpatchable = new HashSet<>();
    /** By pod UID: the ID of the last request whose eviction the API server refused. */
    private final Map<String, String> refused = new HashMap<>();
    /** The pods that were removed a moment ago, with the version that the cache still shows. */
    private final Map<String, String> removed = new HashMap<>();

    public EvictionController(
            OperatorContext context,
            GrantTracker grants,
            AgentLiveness agents,
            Backoffs backoffs,
            ExitTracker exits,
            RequestWriter requests) {
        this.cache = context.cache();
        this.grants = grants;
        this.agents = agents;
        this.backoffs = backoffs;
        this.exits = exits;
        this.pods = context.pods();
        this.requests = requests;
        this.events = context.events();
        this.clock = context.clock();
        this.machine = new EvictionStateMachine(context.config(), context.ids());
        this.preemptions = new Preemptions(cache, pods, backoffs, events, clock, this::mark);
        this.queue = new WorkQueue("eviction", 8, clock, this::reconcile);
    }

    public List<WorkQueue> queues() {
        return List.of(preemptions.queue(), queue);
    }

    public Preemptions preemptions() {
        return preemptions;
    }

    public void mark(PodRef pod) {
        queue.add(ObjectKey.of(pod));
    }

    private CompletableFuture<?> reconcile(ObjectKey key) {
        GpuPod pod = cache.gpuPod(key.id()).orElse(null);
        if (pod == null) {
            notingEnds.remove(key.id());
            unpatchable.remove(key.id());
            removed.remove(key.id());
            refused.remove(key.id());
            return WorkQueue.done();
        }
        if (pod.resourceVersion().equals(removed.get(pod.uid())) || preemptions.isPaused(pod)) {
            return WorkQueue.done();
        }
        Instant now = clock.instant();
        boolean noted = isNoted(pod);
        if (noted) {
            notingEnds.remove(pod.uid());
        } else if (notingEnds
                .computeIfAbsent(pod.uid(), _ -> now.plus(NOTING_TIMEOUT))
                .isAfter(now)) {
            queue.addAt(key, requireNonNull(notingEnds.get(pod.uid())));
        } else {
            noted = true;
        }
        EvictionFacts facts = new EvictionFacts(
                pod,
                reasonFor(pod),
                grants.answerFor(pod),
                checkpointWanted(pod),
                exits.verdictOn(pod.uid()),
                pod.pin().filter(pin -> agents.isUnresponsive(pin.node())).isPresent(),
                cache.isRecreated(pod),
                noted,
                unpatchable.contains(pod.uid()));
        return perform(key, pod, machine.next(facts, now));
    }

    private CompletableFuture<?> perform(ObjectKey key, GpuPod pod, EvictionStep step) {
        return switch (step) {
            case EvictionStep.Nothing _ -> WorkQueue.done();
            case EvictionStep.WaitUntil(Instant time) -> later(key, time);
            case EvictionStep.RequestCheckpoint(CheckpointRequest request) ->
                requests.announce(pod, PodRequests.of(request));
            case EvictionStep.RequestEviction(EvictionRequest request) -> requestEviction(key, pod, request);
            case EvictionStep.Close(CheckpointRequest closed) ->
                requests.write(pod, PodRequests.of(closed))
                        .thenRun(() -> pod.requests()
                                .eviction()
                                .ifPresent(_ -> events.publish(
                                        pod.ref(),
                                        OperatorEvent.CalledOff,
                                        "Its eviction is cancelled, and it keeps running.")));
            case EvictionStep.Clear _ -> requests.write(pod, PodRequests.NONE);
            case EvictionStep.Withdraw _ -> {
                grants.inForceFor(pod.uid())
                        .filter(grant -> !(grant.state() instanceof GrantState.Withdrawing))
                        .ifPresent(
                                grant -> grants.withdraw(grant, "more urgent work needs the memory", clock.instant()));
                yield WorkQueue.done();
            }
            case EvictionStep.Evict(Duration grace, String why) ->
                pods.evict(pod.ref(), grace)
                        .thenRun(() -> onRemoved(pod, why))
                        .whenComplete((_, failure) -> queue.lastingError(key, failure)
                                .ifPresent(refusal -> {
                                    refused.put(pod.uid(), pod.requests().id().orElseThrow());
                                    preemptions.protect(pod.ref(), refusal);
                                }));
            case EvictionStep.Delete(Duration grace, String why) ->
                pods.delete(pod.ref(), grace).thenRun(() -> onRemoved(pod, why));
        };
    }

    private CompletableFuture<?> requestEviction(ObjectKey key, GpuPod pod, EvictionRequest request) {
        boolean drain = request.cause() == DisruptionCause.Drained || request.cause() == DisruptionCause.Evicted;
        if (drain && requests.exhaustedBudget(pod).isPresent()) {
            return later(key, clock.instant().plus(BUDGET_RETRY));
        }
        return (drain ? requests.announceIfEvictable(pod, request) : requests.announce(pod, PodRequests.of(request)))
                .whenComplete((_, failure) -> queue.lastingError(key, failure).ifPresent(refusal -> {
                    if (EvictionStateMachine.BUDGETED.contains(request.cause())) {
                        preemptions.protect(pod.ref(), refusal);
                    } else {
                        unpatchable.add(pod.uid());
                    }
                }));
    }

    private CompletableFuture<?> later(ObjectKey key, Instant time) {
        queue.addAt(key, time);
        return WorkQueue.done();
    }

    private void onRemoved(GpuPod pod, String why) {
        cache.gpuPod(pod.uid())
                .filter(latest -> latest.deleteBy().equals(pod.deleteBy()))
                .ifPresent(latest -> removed.put(pod.uid(), latest.resourceVersion()));
        events.publish(pod.ref(), OperatorEvent.Evicted, why);
    }

    private Optional<EvictionFacts.Reason> reasonFor(GpuPod pod) {
        if (pod.pin().isEmpty() || !pod.live()) {
            return preemptions.reasonFor(pod);
        }
        String node = pod.pin().get().node();
        if (cache.creatorOf(pod).filter(WorkloadRecord::suspended).isPresent()) {
            return Optional.of(new EvictionFacts.Reason(DisruptionCause.Suspended, "Suspended by spec.suspend."));
        }
        // A pin cannot be undone, so the only way to another node is a new pod.
        if (cache.isRecreated(pod)
                && grants.inForceFor(pod.uid())
                        .filter(grant -> grant.state() instanceof GrantState.Unbindable)
                        .isPresent()) {
            return Optional.of(new EvictionFacts.Reason(
                    DisruptionCause.Unschedulable,
                    "Replaced, because the scheduler could not place it on " + node + "."));
        }
        if (new JobAccounting(cache).isAbandoned(pod)) {
            return Optional.of(new EvictionFacts.Reason(DisruptionCause.Deleted, "Its Job has ended."));
        }
        // The agent's alarm is lost when its node reboots, and the caller of the eviction API may not call again.
        return pod.requests()
                .eviction()
                .filter(request -> EnumSet.of(
                                DisruptionCause.Evicted,
                                DisruptionCause.VramOverrun,
                                DisruptionCause.GpuFailed,
                                DisruptionCause.Unschedulable)
                        .contains(request.cause()))
                .filter(request -> !request.id().equals(refused.get(pod.uid())))
                .map(request -> new EvictionFacts.Reason(request.cause(), request.detail()))
                .or(() -> pod.evictionCalledAt()
                        .filter(at -> at.plus(CALL_VALID).isAfter(clock.instant())
                                && pod.requests().eviction().isEmpty())
                        .map(_ -> new EvictionFacts.Reason(DisruptionCause.Evicted, EvictionInterceptor.REQUESTED)))
                .or(() -> drainedGpu(pod.pin().get())
                        .filter(_ -> cache.isRecreated(pod) && !backoffs.isProtected(pod.ref()))
                        .map(gpu -> new EvictionFacts.Reason(
                                DisruptionCause.Drained, "GPU " + gpu.index() + " of " + node + " is being drained.")))
                .or(() -> preemptions.reasonFor(pod));
    }

    /** A GPU counts only once it takes no grants, or the replacement could be put straight back. */
    private Optional<GpuStatus> drainedGpu(Pin pin) {
        return cache.gpuNodes()
                .named(pin.node())
                .flatMap(node -> node.status().gpus().stream()
                        .filter(gpu -> node.spec().drainedGpus().contains(gpu.uuid())
                                && pin.uuids().contains(gpu.uuid())
                                && (!gpu.available() || agents.isUnresponsive(pin.node())))
                        .findFirst());
    }

    /** A person's request is open until the status repeats its ID, and reaches only the pod that it names. */
    private Optional<String> checkpointWanted(GpuPod pod) {
        return cache.workloadsOf(pod.uid()).stream()
                .flatMap(workload -> workload
                        .checkpointRequest()
                        .filter(id -> id.startsWith(RequestedCheckpoint.id(pod.uid(), ""))
                                && !Optional.ofNullable(workload.status().checkpoint())
                                        .map(RequestedCheckpoint::id)
                                        .equals(Optional.of(id)))
                        .stream())
                .findFirst();
    }

    /** Whether the reason for the pod's leaving is stored where it outlives the pod, or there is none to store. */
    private boolean isNoted(GpuPod pod) {
        Optional<DisruptionCause> cause = pod.requests()
                .cause()
                .filter(_ -> pod.ended() || pod.requests().eviction().isPresent());
        return cause.isEmpty()
                || Stream.concat(cache.creatorOf(pod).stream(), cache.workloadsOf(pod.uid()).stream())
                        .flatMap(workload -> Stream.ofNullable(workload.status().displaced()))
                        .anyMatch(note -> note.podUid().equals(pod.uid()) && note.cause() == cause.get());
    }
}
