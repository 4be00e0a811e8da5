package dev.berth.operator.eviction;

import static java.util.Objects.requireNonNullElse;

import dev.berth.api.DisruptionCause;
import dev.berth.api.GpuAssignment;
import dev.berth.api.GpuStatus;
import dev.berth.operator.binding.GrantState;
import dev.berth.operator.binding.GrantTracker;
import dev.berth.operator.binding.TrackedGrant;
import dev.berth.operator.cache.ClusterCache;
import dev.berth.operator.cache.GpuPod;
import dev.berth.operator.node.AgentLiveness;
import dev.berth.operator.queue.Backoffs;
import dev.berth.operator.workload.jobs.JobAccounting;
import java.time.Duration;
import java.time.Instant;
import java.util.EnumSet;
import java.util.Optional;
import java.util.Set;

/** Finds the reason, other than a preemption, for which a pod should leave its GPU. It only reads the cache. */
final class EvictionReasonFinder {
    /** {@code kubectl drain} calls again after this long, if it still wants the pod evicted. */
    private static final Duration CALL_VALID = Duration.ofSeconds(5);

    /**
     * A stored request with one of these causes is a reason by itself. The agent's alarm is lost when its node reboots,
     * the caller of the eviction API may not call again, and a pod that saves its work is no longer idle.
     */
    private static final Set<DisruptionCause> LASTING = EnumSet.of(
            DisruptionCause.Idle,
            DisruptionCause.Evicted,
            DisruptionCause.VramOverrun,
            DisruptionCause.GpuFailed,
            DisruptionCause.Unschedulable);

    private final ClusterCache cache;
    private final GrantTracker grants;
    private final AgentLiveness agents;
    private final Backoffs backoffs;

    EvictionReasonFinder(ClusterCache cache, GrantTracker grants, AgentLiveness agents, Backoffs backoffs) {
        this.cache = cache;
        this.grants = grants;
        this.agents = agents;
        this.backoffs = backoffs;
    }

    /** {@code refusedId} is the ID of the last request whose eviction the API server refused. */
    Optional<EvictionReason> find(GpuPod pod, Optional<String> refusedId, Instant now) {
        return pod.pin()
                .filter(_ -> pod.live())
                .flatMap(pin -> suspension(pod)
                        .filter(_ -> !pod.request().freezes())
                        .or(() -> failedThaw(pod))
                        .or(() -> failedBinding(pod, pin))
                        .or(() -> endedJob(pod))
                        .or(() -> storedRequest(pod, refusedId))
                        .or(() -> evictionCall(pod, now))
                        .or(() -> gpuDrain(pod, pin))
                        .or(() -> driverUpgrade(pod, pin))
                        // A pod that is frozen for its suspension stays on its node, so each of the others goes first.
                        .or(() -> suspension(pod)));
    }

    private Optional<EvictionReason> suspension(GpuPod pod) {
        return Optional.of(new EvictionReason(DisruptionCause.Suspended, "Suspended by spec.suspend."))
                .filter(_ -> cache.isSuspended(pod));
    }

    private Optional<EvictionReason> failedThaw(GpuPod pod) {
        return grants.inForceFor(pod.uid())
                .filter(grant -> grant.isStuck() && cache.isRecreated(pod))
                .flatMap(TrackedGrant::report)
                .map(report -> new EvictionReason(
                        DisruptionCause.GpuFailed,
                        "It could not be thawed. " + requireNonNullElse(report.message(), "")));
    }

    /** A pod's node affinity cannot be widened again, so the only way to another node is a new pod. */
    private Optional<EvictionReason> failedBinding(GpuPod pod, GpuAssignment pin) {
        return grants.inForceFor(pod.uid())
                .filter(grant -> grant.state() instanceof GrantState.Unbindable && cache.isRecreated(pod))
                .map(_ -> new EvictionReason(
                        DisruptionCause.Unschedulable,
                        "Replaced, because the scheduler could not place it on " + pin.node() + "."));
    }

    private Optional<EvictionReason> endedJob(GpuPod pod) {
        return new JobAccounting(cache).isAbandoned(pod)
                ? Optional.of(new EvictionReason(DisruptionCause.Deleted, "Its Job has ended."))
                : Optional.empty();
    }

    private static Optional<EvictionReason> storedRequest(GpuPod pod, Optional<String> refusedId) {
        return pod.requests()
                .eviction()
                .filter(request -> LASTING.contains(request.cause()) && !refusedId.equals(Optional.of(request.id())))
                .map(request -> new EvictionReason(request.cause(), request.detail()));
    }

    private static Optional<EvictionReason> evictionCall(GpuPod pod, Instant now) {
        return pod.evictionCalledAt()
                .filter(at -> at.plus(CALL_VALID).isAfter(now)
                        && pod.requests().eviction().isEmpty())
                .map(_ -> EvictionReason.EVICTION_API);
    }

    private Optional<EvictionReason> gpuDrain(GpuPod pod, GpuAssignment pin) {
        return drainedGpu(pin)
                .filter(_ -> cache.isRecreated(pod) && !backoffs.isProtected(pod.ref()))
                .map(gpu -> new EvictionReason(
                        DisruptionCause.Drained, "GPU " + gpu.index() + " of " + pin.node() + " is being drained."));
    }

    /** A pod that nothing would create again holds the upgrade up, as it does under the GPU Operator's own rules. */
    private Optional<EvictionReason> driverUpgrade(GpuPod pod, GpuAssignment pin) {
        return cache.gpuNodes()
                .named(pin.node())
                .filter(node -> node.spec().driverUpgrade()
                        && (cache.isRecreated(pod)
                                || (cache.isPreemptible(pod) && !pod.request().freezes()))
                        && !backoffs.isProtected(pod.ref()))
                .map(_ -> new EvictionReason(
                        DisruptionCause.Drained, "The driver of " + pin.node() + " is being upgraded."));
    }

    /** A GPU counts only once it takes no grants, or the replacement could be put straight back. */
    private Optional<GpuStatus> drainedGpu(GpuAssignment pin) {
        return cache.gpuNodes()
                .named(pin.node())
                .flatMap(node -> node.status().gpus().stream()
                        .filter(gpu -> node.spec().drainedGpus().contains(gpu.uuid())
                                && pin.uuids().contains(gpu.uuid())
                                && (!gpu.available() || agents.isUnresponsive(pin.node())))
                        .findFirst());
    }
}
