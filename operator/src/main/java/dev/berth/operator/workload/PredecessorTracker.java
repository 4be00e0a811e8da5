package dev.berth.operator.workload;

import dev.berth.api.GpuWorkload;
import dev.berth.api.Names;
import dev.berth.operator.binding.GrantState;
import dev.berth.operator.binding.GrantTracker;
import dev.berth.operator.binding.TrackedGrant;
import dev.berth.operator.cache.ClusterCache;
import dev.berth.operator.cache.GpuPod;
import dev.berth.operator.cache.NodeRecord;
import dev.berth.operator.node.AgentLiveness;
import dev.berth.operator.queue.WaitReason;
import dev.berth.operator.queue.WaitStatus;
import dev.berth.operator.workload.jobs.JobAccounting;
import java.time.Duration;
import java.time.Instant;
import java.time.InstantSource;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.Optional;

/** Keeps a workload from running twice at once: a pod starts only after the pod that it replaces has left its GPUs. */
public final class PredecessorTracker {
    /** The time that a Job gets to delete a replacement which it has turned out not to need. */
    private static final Duration UNNEEDED_HOLD = Duration.ofSeconds(30);
    /** Longer than the wait for the verdict on a pod's end. */
    private static final Duration VERDICT_HOLD = Duration.ofMinutes(3);

    private static final Duration VERDICT_POLL = Duration.ofSeconds(1);

    /**
     * Why a pod may not start yet.
     *
     * @param soon the predecessor is about to leave, so memory may be kept for the replacement
     * @param until when the hold ends, if nothing else happens
     */
    record Hold(WaitStatus reason, boolean soon, Optional<Instant> until) {}

    private record Timer(Duration length, Instant end) {}

    private final ClusterCache cache;
    private final GrantTracker grants;
    private final AgentLiveness agents;
    private final ExitTracker exits;
    private final JobAccounting jobs;
    private final InstantSource clock;
    /** By the UID of the replacement. */
    private final Map<String, Timer> timers = new HashMap<>();

    public PredecessorTracker(
            ClusterCache cache, GrantTracker grants, AgentLiveness agents, ExitTracker exits, InstantSource clock) {
        this.exits = exits;
        this.cache = cache;
        this.grants = grants;
        this.agents = agents;
        this.jobs = new JobAccounting(cache);
        this.clock = clock;
    }

    /** Works out the pod's hold, and starts the hold's time-out if it is new. */
    Optional<Hold> updateHold(GpuPod pod, Workload workload) {
        Optional<Hold> undeleted = workload.predecessor()
                .flatMap(cache::gpuPod)
                .filter(previous -> previous.deleteBy().isEmpty())
                .flatMap(previous -> holdForUndeleted(pod, previous));
        List<TrackedGrant> earlier = pod.lineage().isOwnedBy(GpuWorkload.KIND)
                ? grants.ofOwner(workload.key()).stream()
                        .filter(grant ->
                                grant.grant().pod().namespace().equals(pod.ref().namespace()))
                        .toList()
                : workload.predecessor().map(grants::ofPod).orElse(List.of());
        return undeleted
                .or(() -> earlier.stream()
                        .filter(grant -> !grant.grant().pod().uid().equals(pod.uid()) && grant.takesMemory())
                        .flatMap(grant -> holdFor(grant, pod).stream())
                        .findFirst())
                .or(() -> verdictOnGone(pod, workload)
                        .filter(verdict ->
                                verdict instanceof ExitVerdict.Live || verdict instanceof ExitVerdict.Undecided)
                        .map(_ -> leaving(Optional.of(clock.instant().plus(VERDICT_POLL)))));
    }

    /**
     * Whether the pod replaces a Job's pod that finished its work and was deleted. Nothing shows for certain that the
     * Job missed that success, so this holds only where counting it twice would do no harm.
     */
    boolean finishedUncounted(GpuPod pod, Workload workload) {
        return verdictOnGone(pod, workload).equals(Optional.of(new ExitVerdict.Finished(true)))
                && jobs.canCountTwice(pod.ownerUid());
    }

    private Optional<ExitVerdict> verdictOnGone(GpuPod pod, Workload workload) {
        return workload.predecessor()
                .filter(uid ->
                        pod.lineage().isOwnedBy("Job") && cache.gpuPod(uid).isEmpty())
                .flatMap(exits::verdictOnGone);
    }

    void forget(String podUid) {
        timers.remove(podUid);
    }

    /** The controller created the replacement early, because Berth hid the previous pod from it. */
    private Optional<Hold> holdForUndeleted(GpuPod pod, GpuPod previous) {
        String name = previous.ref().name();
        if (previous.live() && !previous.requests().isEmpty()) {
            forget(pod.uid());
            return Optional.of(
                    previous.requests().eviction().isPresent()
                            ? leaving(Optional.empty())
                            : new Hold(
                                    reason("The pod " + name
                                            + " is checkpointing. This pod starts only if that one exits."),
                                    false,
                                    Optional.empty()));
        }
        Duration length = previous.requests().isEmpty() ? UNNEEDED_HOLD : VERDICT_HOLD;
        Timer timer = timers.get(pod.uid());
        if (timer == null || !timer.length.equals(length)) {
            timer = new Timer(length, clock.instant().plus(length));
            timers.put(pod.uid(), timer);
        }
        return Optional.of(timer.end)
                .filter(clock.instant()::isBefore)
                .map(end -> previous.requests().isEmpty()
                        ? new Hold(
                                reason("The pod " + name
                                        + " was not evicted after all, so its controller is about to delete this one."),
                                false,
                                Optional.of(end))
                        : leaving(Optional.of(end)));
    }

    private Optional<Hold> holdFor(TrackedGrant earlier, GpuPod pod) {
        String node = earlier.node();
        String name = earlier.grant().pod().name();
        boolean stays = !pod.lineage().isOwnedBy(GpuWorkload.KIND)
                && cache.gpuPod(earlier.grant().pod().uid())
                        .filter(GpuPod::live)
                        .isPresent();
        if (stays || cache.nodes().named(node).map(NodeRecord::isOutOfService).orElse(true)) {
            return Optional.empty();
        }
        if (!(earlier.state() instanceof GrantState.Stuck stuck)) {
            return Optional.of(leaving(Optional.empty()));
        }
        if (!agents.isUnresponsive(node)) {
            return Optional.of(new Hold(
                    reason("The pod that it replaces, " + name + ", has not left its GPU."), false, Optional.empty()));
        }
        // Somebody who deletes a pod by force states that it has stopped. Other controllers do not wait for a dead node
        // either.
        return stuck.podEnded() || !pod.lineage().isOwnedBy(GpuWorkload.KIND)
                ? Optional.empty()
                : Optional.of(new Hold(
                        reason("The pod that it replaces, " + name + ", may still be running on " + node
                                + ", which does not answer. If that node is switched off, delete the Node or taint it "
                                + Names.OUT_OF_SERVICE_TAINT + ":NoExecute."),
                        false,
                        Optional.empty()));
    }

    private static Hold leaving(Optional<Instant> until) {
        return new Hold(reason("Waits for the pod that it replaces to leave its GPU."), true, until);
    }

    private static WaitStatus reason(String message) {
        return new WaitStatus(WaitReason.WaitingForPredecessor, message);
    }
}
