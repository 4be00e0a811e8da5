package dev.berth.operator.eviction;

import static java.util.Objects.requireNonNullElse;

import dev.berth.api.CheckpointRequest;
import dev.berth.api.DisruptionCause;
import dev.berth.api.EvictionRequest;
import dev.berth.api.PodRef;
import dev.berth.api.PodRequests;
import dev.berth.api.RequestedCheckpoint;
import dev.berth.operator.binding.GrantState;
import dev.berth.operator.binding.GrantTracker;
import dev.berth.operator.binding.OperatorContext;
import dev.berth.operator.cache.ClusterCache;
import dev.berth.operator.cache.GpuPod;
import dev.berth.operator.client.EventSink;
import dev.berth.operator.client.ObjectKey;
import dev.berth.operator.client.OperatorEvent;
import dev.berth.operator.client.PodWriter;
import dev.berth.operator.client.WorkQueue;
import dev.berth.operator.gang.GangTracker;
import dev.berth.operator.node.AgentLiveness;
import dev.berth.operator.placement.ClusterSnapshot;
import dev.berth.operator.queue.Backoffs;
import dev.berth.operator.workload.ExitTracker;
import java.time.Duration;
import java.time.Instant;
import java.time.InstantSource;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import java.util.concurrent.CompletableFuture;
import java.util.stream.Stream;
import org.jspecify.annotations.Nullable;

/** Gathers the facts about one pod at a time, and carries out the next step of its checkpoint or eviction. */
public final class EvictionController {
    private static final Duration CAUSE_WRITE_TIMEOUT = Duration.ofSeconds(3);
    private static final Duration BUDGET_RETRY = Duration.ofSeconds(1);

    /** What the writes for one pod have shown so far, and its object does not. */
    private static final class Attempts {
        /** When the wait for its GpuWorkload's status ends. */
        private @Nullable Instant causeWriteDeadline;

        private boolean unpatchable;

        /** The ID of the last request whose eviction the API server refused. */
        private Optional<String> refusedId = Optional.empty();

        /** The version that the cache showed when the pod was evicted or deleted. */
        private @Nullable String removedVersion;
    }

    /** The scheduler's view of the cluster, and the delays that it follows. */
    public record Scheduling(ClusterSnapshot snapshot, Backoffs backoffs) {}

    private final ClusterCache cache;
    private final GrantTracker grants;
    private final AgentLiveness agents;
    private final EvictionReasonFinder reasons;
    private final ExitTracker exits;
    private final PodWriter pods;
    private final RequestWriter requests;
    private final EventSink events;
    private final InstantSource clock;
    private final EvictionStateMachine machine;
    private final PreemptionController preemptions;
    private final FreezeController freezes;
    private final GangEvictions gangs;
    private final WorkQueue queue;
    private final Map<String, Attempts> attemptsByPod = new HashMap<>();

    public EvictionController(
            OperatorContext context,
            GrantTracker grants,
            AgentLiveness agents,
            Scheduling scheduling,
            ExitTracker exits,
            RequestWriter requests,
            GangTracker gangTracker) {
        this.cache = context.cache();
        this.grants = grants;
        this.agents = agents;
        this.reasons = new EvictionReasonFinder(cache, grants, agents, scheduling.backoffs);
        this.exits = exits;
        this.pods = context.pods();
        this.requests = requests;
        this.events = context.events();
        this.clock = context.clock();
        this.machine = new EvictionStateMachine(context.config(), context.ids());
        this.preemptions =
                new PreemptionController(context, grants, scheduling.snapshot, scheduling.backoffs, this::mark);
        this.queue = new WorkQueue("eviction", 8, clock, this::reconcile);
        this.freezes = new FreezeController(
                context, grants, scheduling.backoffs, preemptions, (pod, time) -> queue.addAt(ObjectKey.of(pod), time));
        this.gangs = new GangEvictions(
                context,
                grants,
                gangTracker,
                pod -> preemptions.reasonFor(pod).isPresent(),
                pod -> queue.add(ObjectKey.of(pod)));
    }

    public List<WorkQueue> queues() {
        return List.of(preemptions.queue(), queue);
    }

    public PreemptionController preemptions() {
        return preemptions;
    }

    public void mark(PodRef pod) {
        cache.gpuPod(pod.uid()).ifPresent(gangs::outdate);
        queue.add(ObjectKey.of(pod));
    }

    public void markGang(String gangKey) {
        gangs.refresh(gangKey);
    }

    private CompletableFuture<?> reconcile(ObjectKey key) {
        GpuPod pod = cache.gpuPod(key.id()).orElse(null);
        if (pod == null) {
            attemptsByPod.remove(key.id());
            freezes.forget(key.id());
            return WorkQueue.done();
        }
        Attempts attempts = attemptsOf(pod);
        if (pod.resourceVersion().equals(attempts.removedVersion) || preemptions.isPaused(pod)) {
            return WorkQueue.done();
        }
        Instant now = clock.instant();
        attempts.causeWriteDeadline = isCauseStored(pod)
                ? null
                : requireNonNullElse(attempts.causeWriteDeadline, now.plus(CAUSE_WRITE_TIMEOUT));
        Optional<Instant> awaitsCauseUntil =
                Optional.ofNullable(attempts.causeWriteDeadline).filter(now::isBefore);
        awaitsCauseUntil.ifPresent(time -> queue.addAt(key, time));
        Optional<GangProgress> gang = gangs.progressOf(pod);
        EvictionFacts facts = new EvictionFacts(
                pod,
                freezes.advance(
                        pod,
                        reasons.find(pod, attempts.refusedId, now)
                                .or(() -> preemptions.reasonFor(pod))
                                .or(() -> gang.flatMap(progress -> reasonOfGang(pod, progress))),
                        now),
                grants.answerFor(pod),
                checkpointWanted(pod).or(() -> gang.flatMap(GangProgress::checkpointId)),
                exits.verdictOn(pod.uid()),
                pod.pin().filter(pin -> agents.isUnresponsive(pin.node())).isPresent(),
                cache.isRecreated(pod),
                awaitsCauseUntil.isEmpty(),
                attempts.unpatchable,
                gang);
        return perform(key, pod, machine.next(facts, now));
    }

    /** The pod whose own request stops the gang gets no reason from the gang, or that request could never be cancelled. */
    private static Optional<EvictionReason> reasonOfGang(GpuPod pod, GangProgress gang) {
        return pod.requests()
                .eviction()
                .filter(request -> gang.lasting() && GangEvictions.stopsGang(pod))
                .map(request -> new EvictionReason(request.cause(), request.detail()))
                .or(() ->
                        gang.reason().filter(_ -> pod.requests().eviction().isEmpty() || GangEvictions.stopsGang(pod)))
                .filter(_ -> pod.live() && !pod.gated());
    }

    private CompletableFuture<?> perform(ObjectKey key, GpuPod pod, EvictionStep step) {
        return switch (step) {
            case EvictionStep.Nothing _ -> WorkQueue.done();
            case EvictionStep.WaitUntil(Instant time) -> {
                gangs.setSaved(pod, false);
                yield later(key, time);
            }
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
            case EvictionStep.Release(PodRequests released) -> requests.write(pod, released);
            case EvictionStep.AwaitGang(Instant until) -> {
                gangs.setSaved(pod, true);
                yield later(key, until);
            }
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
                                    attemptsOf(pod).refusedId = pod.requests().id();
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
                        attemptsOf(pod).unpatchable = true;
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
                .ifPresent(latest -> attemptsOf(pod).removedVersion = latest.resourceVersion());
        events.publish(pod.ref(), OperatorEvent.Evicted, why);
    }

    private Attempts attemptsOf(GpuPod pod) {
        return attemptsByPod.computeIfAbsent(pod.uid(), _ -> new Attempts());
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
    private boolean isCauseStored(GpuPod pod) {
        Optional<DisruptionCause> cause = pod.requests()
                .cause()
                .filter(_ -> pod.ended() || pod.requests().eviction().isPresent());
        return cause.isEmpty()
                || Stream.concat(cache.creatorOf(pod).stream(), cache.workloadsOf(pod.uid()).stream())
                        .flatMap(workload -> Stream.ofNullable(workload.status().displaced()))
                        .anyMatch(note -> note.podUid().equals(pod.uid()) && note.cause() == cause.get());
    }
}
