package dev.berth.operator.workload;

import com.fasterxml.jackson.databind.node.ObjectNode;
import dev.berth.api.DisruptionCause;
import dev.berth.api.GpuWorkload;
import dev.berth.api.GpuWorkloadStatus;
import dev.berth.api.Names;
import dev.berth.operator.binding.GrantState;
import dev.berth.operator.binding.GrantTracker;
import dev.berth.operator.cache.ClusterCache;
import dev.berth.operator.cache.GpuPod;
import dev.berth.operator.cache.KeyIndex;
import dev.berth.operator.cache.NamespaceRecord;
import dev.berth.operator.placement.GpuRequirement;
import dev.berth.operator.placement.PendingWorkload;
import dev.berth.operator.placement.PreemptionRank;
import dev.berth.operator.placement.QueueOrder;
import dev.berth.operator.queue.Backoffs;
import dev.berth.operator.queue.TimerQueue;
import dev.berth.operator.queue.WaitReason;
import dev.berth.operator.queue.WaitStatus;
import dev.berth.operator.workload.jobs.JobAccounting;
import java.time.Instant;
import java.util.ArrayList;
import java.util.Comparator;
import java.util.HashMap;
import java.util.LinkedHashSet;
import java.util.List;
import java.util.Map;
import java.util.Objects;
import java.util.Optional;
import java.util.SequencedSet;
import java.util.function.Consumer;
import java.util.stream.Stream;

/** Keeps the scheduler's queue in step with the gated and the frozen pods, and knows why each of them waits. */
public final class QueueUpdater {
    private final ClusterCache cache;
    private final GrantTracker grants;
    private final PodQueue queue;
    private final ReplacementTracker replacements;
    private final PredecessorTracker predecessors;
    private final Backoffs backoffs;
    private final OverrunBackoff overruns;
    private final ResourceQuotas quotas;
    private final ThawRules thaws;

    /** The reasons that do not come from the scheduler, by pod UID. */
    private final Map<String, WaitStatus> held = new HashMap<>();

    private final KeyIndex podsByClaim = new KeyIndex();
    private final Map<String, List<String>> claimsByPod = new HashMap<>();
    private final SequencedSet<String> dirty = new LinkedHashSet<>();
    private final TimerQueue<String> rechecks = new TimerQueue<>();

    public QueueUpdater(
            ClusterCache cache,
            GrantTracker grants,
            PodQueue queue,
            ReplacementTracker replacements,
            PredecessorTracker predecessors,
            Backoffs backoffs,
            OverrunBackoff overruns) {
        this.cache = cache;
        this.grants = grants;
        this.queue = queue;
        this.replacements = replacements;
        this.predecessors = predecessors;
        this.backoffs = backoffs;
        this.overruns = overruns;
        this.thaws = new ThawRules(cache, grants);
        this.quotas = new ResourceQuotas(cache, uid -> grants.inForceFor(uid).isPresent());
    }

    public void mark(String podUid) {
        dirty.add(podUid);
    }

    public void markNamespace(String namespace) {
        quotas.markNamespace(namespace);
        Stream.concat(queue.podUids().stream(), held.keySet().stream())
                .filter(uid -> cache.gpuPod(uid)
                        .filter(pod -> pod.ref().namespace().equals(namespace))
                        .isPresent())
                .forEach(dirty::add);
    }

    public void markQuota(String namespace) {
        quotas.markNamespace(namespace);
    }

    public void markClaim(String key) {
        dirty.addAll(podsByClaim.get(key));
    }

    public Optional<WaitStatus> whyWaiting(String podUid) {
        return Optional.ofNullable(held.get(podUid)).or(() -> queue.whyWaiting(podUid));
    }

    public Optional<Instant> nextDue() {
        return Stream.of(rechecks.next(), queue.nextDue(), quotas.nextDue())
                .flatMap(Optional::stream)
                .min(Comparator.naturalOrder());
    }

    /** Updates the queue for the marked pods, and returns the UIDs of those whose reason for waiting has changed. */
    public List<String> refresh(Instant now) {
        dirty.addAll(rechecks.takeDue(now));
        queue.advance(now);
        dirty.addAll(quotas.refresh(dirty, now));
        List<String> changed = new ArrayList<>();
        while (!dirty.isEmpty()) {
            String uid = dirty.removeFirst();
            WaitStatus before = held.remove(uid);
            Optional<GpuPod> pod = cache.gpuPod(uid).filter(each -> each.gated() && each.live());
            indexClaims(uid, pod);
            pod.ifPresentOrElse(each -> update(each, now), () -> leave(uid, now));
            if (!Objects.equals(before, held.get(uid))) {
                changed.add(uid);
            }
        }
        return changed;
    }

    private void update(GpuPod pod, Instant now) {
        Workload workload = replacements.workloadOf(pod);
        Optional<Consumer<ObjectNode>> ending = replacements
                .overrunFor(pod)
                .<Consumer<ObjectNode>>map(detail -> patch -> JobAccounting.failInsteadOfOverrun(patch, detail))
                .or(() -> predecessors.finishedUncounted(pod, workload)
                        ? Optional.of(JobAccounting::succeedInsteadOfDeleted)
                        : Optional.empty());
        if (ending.isPresent()) {
            endWithoutRunning(pod, workload, ending.get());
            return;
        }
        Optional<OverrunBackoff.Delay> delay = overruns.delayFor(workload, pod, now);
        delay.ifPresent(each -> rechecks.set(pod.uid(), each.until()));
        Optional<WaitStatus> obstacle = delay.map(OverrunBackoff.Delay::reason).or(() -> obstacle(pod));
        Optional<PredecessorTracker.Hold> hold =
                obstacle.isPresent() ? Optional.empty() : predecessors.updateHold(pod, workload);
        hold.flatMap(PredecessorTracker.Hold::until).ifPresent(time -> rechecks.set(pod.uid(), time));
        obstacle.or(() -> hold.map(PredecessorTracker.Hold::reason)).ifPresent(reason -> held.put(pod.uid(), reason));
        if (obstacle.isPresent() || hold.filter(each -> !each.soon()).isPresent()) {
            queue.remove(pod.uid());
            return;
        }
        // Otherwise the next pod of an idle workload would at once take back what the last one has yielded.
        boolean yielded = replacesIdlePod(pod, workload);
        PreemptionRank rank = yielded ? cache.rankOf(pod).lowest() : cache.rankOf(pod);
        queue.put(
                pod,
                workload,
                key -> new PendingWorkload(
                        key,
                        pod.ref(),
                        new QueueOrder(rank.priority(), workload.queuedAt(), key),
                        rank,
                        GpuRequirement.of(pod.request()),
                        cache.storage().needs(pod.info(), pod.scheduling().constraints()),
                        hold.isEmpty() && !yielded && pod.scheduling().mayPreempt() && backoffs.mayPreempt(pod.ref()),
                        cache.isPreemptible(pod) && cache.budgetsOver(pod).isEmpty(),
                        hold.isEmpty(),
                        backoffs.avoidedBy(pod.ref()),
                        Optional.empty()));
    }

    /** The Job may then create another pod that starts at once, so this waits until the predecessor has left. */
    private void endWithoutRunning(GpuPod pod, Workload workload, Consumer<ObjectNode> ending) {
        queue.remove(pod.uid());
        Optional<PredecessorTracker.Hold> hold = predecessors.updateHold(pod, workload);
        hold.flatMap(PredecessorTracker.Hold::until).ifPresent(time -> rechecks.set(pod.uid(), time));
        held.put(pod.uid(), hold.map(PredecessorTracker.Hold::reason).orElse(WaitStatus.PENDING));
        if (hold.isEmpty()) {
            replacements.end(pod, ending);
        }
    }

    private void leave(String podUid, Instant now) {
        predecessors.forget(podUid);
        cache.gpuPod(podUid)
                .flatMap(pod ->
                        thaws.awaitingThaw(pod).map(grant -> thaws.toPending(pod, grant, replacements.workloadOf(pod))))
                .ifPresentOrElse(queue::putFrozen, () -> queue.leave(podUid, now));
    }

    /** Whether the workload's last pod was evicted for being idle. */
    boolean replacesIdlePod(GpuPod pod, Workload workload) {
        Stream<DisruptionCause> stored = Stream.concat(
                        cache.creatorOf(pod).stream(),
                        workload.predecessor().stream().flatMap(uid -> cache.workloadsOf(uid).stream()))
                .flatMap(each -> Stream.ofNullable(each.status().displaced()))
                .map(GpuWorkloadStatus.Eviction::cause);
        return Stream.concat(
                        stored,
                        workload
                                .predecessor()
                                .flatMap(cache::gpuPod)
                                .flatMap(last -> last.requests().cause())
                                .stream())
                .anyMatch(DisruptionCause.Idle::equals);
    }

    private Optional<WaitStatus> obstacle(GpuPod pod) {
        return backoffs.whyHeld(pod.ref())
                .map(why -> new WaitStatus(WaitReason.UngateFailed, "It is tried again later, because " + why + "."))
                .or(() -> grants.inForceFor(pod.uid())
                        .map(grant -> new WaitStatus(
                                WaitReason.WaitingForAgent,
                                grant.state() instanceof GrantState.AwaitingGang
                                        ? "Waits for the agents to confirm the grants of its whole gang."
                                        : "Waits for the agent on " + grant.node() + " to confirm its grant.")))
                .or(() -> pod.scheduling().gates().stream()
                        .filter(gate -> !gate.equals(Names.SCHEDULING_GATE))
                        .findFirst()
                        .map(gate -> new WaitStatus(
                                WaitReason.OtherGate,
                                "Nothing is booked until the scheduling gate " + gate + " is removed.")))
                .or(() -> cache.namespaces()
                        .named(pod.ref().namespace())
                        .flatMap(NamespaceRecord::quotaProblem)
                        .map(problem -> new WaitStatus(WaitReason.QuotaExceeded, problem)))
                .or(() -> quotas.whyWaiting(pod.uid()))
                .or(() -> cache.storage()
                        .obstacle(pod.info())
                        .map(problem -> new WaitStatus(WaitReason.WaitingForVolume, problem + ".")))
                .or(() -> Optional.of(WaitStatus.PENDING).filter(_ -> isAboutToEnd(pod) || cache.isSuspended(pod)));
    }

    /** Berth is about to delete the pod, or the garbage collector is. */
    private boolean isAboutToEnd(GpuPod pod) {
        return pod.lineage().isOwnedBy(GpuWorkload.KIND)
                && cache.creatorOf(pod)
                        .filter(workload -> workload.wantsPod() && workload.names(pod))
                        .isEmpty();
    }

    private void indexClaims(String podUid, Optional<GpuPod> pod) {
        Optional.ofNullable(claimsByPod.remove(podUid))
                .ifPresent(claims -> claims.forEach(claim -> podsByClaim.remove(claim, podUid)));
        pod.map(GpuPod::info).filter(info -> !info.claims().isEmpty()).ifPresent(info -> {
            List<String> claims = info.claims().stream()
                    .map(name -> info.namespace() + "/" + name)
                    .toList();
            claims.forEach(claim -> podsByClaim.add(claim, podUid));
            claimsByPod.put(podUid, claims);
        });
    }
}
