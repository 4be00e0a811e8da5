package dev.berth.operator.eviction;

import dev.berth.api.DisruptionCause;
import dev.berth.api.FreezeRequest;
import dev.berth.api.PodRef;
import dev.berth.operator.binding.GrantTracker;
import dev.berth.operator.binding.OperatorContext;
import dev.berth.operator.binding.TrackedGrant;
import dev.berth.operator.cache.ClusterCache;
import dev.berth.operator.cache.GpuPod;
import dev.berth.operator.client.OperatorEvent;
import dev.berth.operator.queue.Backoffs;
import java.time.Instant;
import java.util.HashMap;
import java.util.Map;
import java.util.Optional;
import java.util.function.BiConsumer;

/** Carries out the next step of freezing for a pod that asks for it, before the eviction's own step is chosen. */
final class FreezeController {
    private record Seen(String requestId, Instant at) {}

    private final OperatorContext context;
    private final GrantTracker grants;
    private final Backoffs backoffs;
    private final PreemptionController preemptions;
    private final BiConsumer<PodRef, Instant> lookAgain;
    private final Map<String, Seen> seenByPod = new HashMap<>();

    FreezeController(
            OperatorContext context,
            GrantTracker grants,
            Backoffs backoffs,
            PreemptionController preemptions,
            BiConsumer<PodRef, Instant> lookAgain) {
        this.context = context;
        this.grants = grants;
        this.backoffs = backoffs;
        this.preemptions = preemptions;
        this.lookAgain = lookAgain;
    }

    void forget(String podUid) {
        seenByPod.remove(podUid);
    }

    /** Takes the reason for which the pod should give up its GPUs, and returns the one for which it must be evicted. */
    Optional<EvictionReason> advance(GpuPod pod, Optional<EvictionReason> reason, Instant now) {
        TrackedGrant grant = pod.request().freezes() && pod.live() && !pod.gated()
                ? grants.inForceFor(pod.uid()).orElse(null)
                : null;
        if (grant == null) {
            return reason;
        }
        ClusterCache cache = context.cache();
        boolean suspension =
                reason.filter(each -> each.cause() == DisruptionCause.Suspended).isPresent();
        // A suspended pod is a victim only for what it still holds on its node.
        Optional<EvictionReason> forNode = preemptions.reasonFor(pod).filter(_ -> preemptions.mustLeaveNode(pod));
        FreezeStateMachine.Facts facts = new FreezeStateMachine.Facts(
                pod,
                grant,
                suspension ? forNode.or(() -> reason) : reason,
                (suspension && forNode.isEmpty()) ? cache.creatorOf(pod).isPresent() : cache.isRecreated(pod),
                forNode.isPresent(),
                requestedAt(pod, grant, now));
        switch (FreezeStateMachine.next(facts, now)) {
            case FreezeStateMachine.Step.Pass(Optional<EvictionReason> passed) -> {
                return passed;
            }
            case FreezeStateMachine.Step.Evict(EvictionReason evicted, String why) -> {
                context.events()
                        .publish(pod.ref(), OperatorEvent.FreezeRefused, "It is evicted, and not frozen. " + why);
                return Optional.of(
                        new EvictionReason(evicted.cause(), evicted.detail() + " It could not be frozen. " + why));
            }
            case FreezeStateMachine.Step.Request(EvictionReason wanted) -> {
                grants.setFreeze(
                        grant,
                        Optional.of(new FreezeRequest(
                                context.ids().get(),
                                grant.grant().id(),
                                wanted.cause(),
                                wanted.detail(),
                                false,
                                preemptions.preemptorMemoryMiB(pod, grant.node()))));
                context.events().publish(pod.ref(), RequestWriter.eventFor(wanted.cause()), wanted.detail());
            }
            case FreezeStateMachine.Step.Await(Instant until) -> lookAgain.accept(pod.ref(), until);
            case FreezeStateMachine.Step.Cancel _ -> grants.setFreeze(grant, Optional.empty());
            case FreezeStateMachine.Step.LeaveRunning(String why) -> {
                if (!backoffs.isProtected(pod.ref())) {
                    context.events()
                            .publish(
                                    pod.ref(),
                                    OperatorEvent.FreezeRefused,
                                    "It is left running, because it cannot be frozen. " + why);
                }
                if (preemptions.reasonFor(pod).isPresent()) {
                    backoffs.protect(pod.ref());
                }
            }
        }
        return Optional.empty();
    }

    private Instant requestedAt(GpuPod pod, TrackedGrant grant, Instant now) {
        String id = grant.freeze().request().map(FreezeRequest::id).orElse("");
        return seenByPod.merge(pod.uid(), new Seen(id, now), (old, next) -> old.requestId.equals(id) ? old : next).at;
    }
}
