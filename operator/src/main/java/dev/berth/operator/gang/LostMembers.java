package dev.berth.operator.gang;

import dev.berth.api.Conditions;
import dev.berth.api.WorkloadState;
import dev.berth.operator.cache.ClusterCache;
import dev.berth.operator.cache.GpuPod;
import dev.berth.operator.cache.JobRecord;
import dev.berth.operator.cache.QueueTimes;
import dev.berth.operator.cache.WorkloadRecord;
import dev.berth.operator.placement.GpuRequirement;
import dev.berth.operator.placement.PendingWorkload;
import dev.berth.operator.placement.QueueOrder;
import dev.berth.operator.placement.filter.Constraints;
import dev.berth.operator.placement.filter.NodeFacts;
import dev.berth.operator.placement.filter.PodNeeds;
import dev.berth.operator.placement.filter.VolumeNeeds;
import dev.berth.operator.scheduler.Nominee;
import dev.berth.operator.workload.ExitTracker;
import dev.berth.operator.workload.ExitVerdict;
import java.time.Instant;
import java.time.temporal.ChronoUnit;
import java.util.Collection;
import java.util.Comparator;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import java.util.Set;
import java.util.TreeMap;
import java.util.stream.Collectors;
import java.util.stream.Stream;

/** Remembers how a gang's members have gone: which have succeeded, and which have left places that are kept for replacements. */
final class LostMembers {
    private record Success(Instant at, Optional<String> owner) {}

    private final ClusterCache cache;
    private final ExitTracker exits;
    private final Map<String, Success> successes = new HashMap<>();
    private final Map<String, GpuPod> lost = new TreeMap<>();
    private List<GpuPod> lastStaying = List.of();

    LostMembers(ClusterCache cache, ExitTracker exits) {
        this.cache = cache;
        this.exits = exits;
    }

    /**
     * Counts the members that succeeded after the oldest live one was queued. Earlier ones belong to an earlier run, unless
     * an owner or a PodGroup states the size, which then includes all of its pods that exist. For a Job that has completed
     * in this run, the Job's own count holds.
     */
    int countSucceeded(List<GpuPod> pods, Instant now) {
        Stream.of(pods, lastStaying, lost.values())
                .flatMap(Collection::stream)
                .filter(pod -> !successes.containsKey(pod.uid())
                        && exits.verdictOn(pod.uid()).equals(new ExitVerdict.Finished(true)))
                .forEach(pod -> successes.put(
                        pod.uid(), new Success(pod.health().finishedAt().orElse(now), pod.ownerUid())));
        // An operator that has just started knows a member that was cleaned up only from its GpuWorkload.
        GpuPod any = pods.getFirst();
        List<WorkloadRecord> ended =
                cache.endedIn(any.ref().namespace(), any.gang().orElseThrow().name());
        for (WorkloadRecord workload : ended) {
            workload.podUid()
                    .filter(uid -> workload.status().state() == WorkloadState.Succeeded
                            && cache.gpuPod(uid).isEmpty())
                    .ifPresent(uid -> Conditions.find(workload.status().conditions(), "Finished")
                            .flatMap(condition -> QueueTimes.parse(String.valueOf(condition.getLastTransitionTime())))
                            .ifPresent(at -> successes.putIfAbsent(uid, new Success(at, workload.jobUid()))));
        }
        lost.keySet().removeAll(successes.keySet());
        Instant oldest = pods.stream()
                .filter(GpuPod::live)
                .map(pod -> pod.lineage().queuedAt().truncatedTo(ChronoUnit.SECONDS))
                .min(Comparator.naturalOrder())
                .orElse(Instant.MIN);
        successes
                .entrySet()
                .removeIf(each -> each.getValue().at.isBefore(oldest)
                        && cache.gpuPod(each.getKey()).isEmpty());
        boolean hasObject = any.gang().orElseThrow().source().hasObject();
        Map<String, Integer> byJob = completedJobs(pods, ended);
        long others = successes.values().stream()
                .filter(each -> each.owner.filter(byJob::containsKey).isEmpty())
                .filter(each -> hasObject || !each.at.isBefore(oldest))
                .count();
        return (int) others + byJob.values().stream().mapToInt(count -> count).sum();
    }

    /**
     * Returns the completions of each of the gang's Jobs that has completed since a live member's Job started, by its UID.
     * Such a Job creates no more pods, even if Berth has missed a success or has judged that exit otherwise.
     */
    private Map<String, Integer> completedJobs(List<GpuPod> pods, List<WorkloadRecord> ended) {
        Instant runStart = pods.stream()
                .filter(GpuPod::live)
                .map(pod -> pod.ownerUid()
                        .flatMap(cache.jobs()::withUid)
                        .flatMap(JobRecord::startedAt)
                        .orElse(pod.lineage().queuedAt().truncatedTo(ChronoUnit.SECONDS)))
                .min(Comparator.naturalOrder())
                .orElse(Instant.MIN);
        return Stream.concat(pods.stream().map(GpuPod::ownerUid), ended.stream().map(WorkloadRecord::jobUid))
                .distinct()
                .flatMap(uid -> uid.flatMap(cache.jobs()::withUid).stream())
                .filter(job -> job.completedAt().filter(runStart::isBefore).isPresent())
                .collect(Collectors.toMap(JobRecord::uid, JobRecord::finishedCompletions));
    }

    /**
     * Notes who has stopped running since the last time, and returns whether there is such a member.
     *
     * @param lacking how many pods the gang lacks, which is the most places that it keeps
     */
    boolean update(List<GpuPod> staying, int lacking) {
        Set<String> uids = staying.stream().map(GpuPod::uid).collect(Collectors.toSet());
        List<GpuPod> gone = lastStaying.stream()
                .filter(pod -> !uids.contains(pod.uid()) && !successes.containsKey(pod.uid()))
                .toList();
        lastStaying = staying;
        gone.forEach(pod -> lost.put(pod.uid(), pod));
        lost.keySet().removeAll(uids);
        lost.keySet().stream()
                .skip(staying.isEmpty() ? 0 : Math.max(0, lacking))
                .toList()
                .forEach(lost::remove);
        return gone.stream().anyMatch(pod -> lost.containsKey(pod.uid()));
    }

    boolean isEmpty() {
        return lost.isEmpty();
    }

    Optional<GpuPod> findExitedOnSignal() {
        return lost.values().stream()
                .filter(pod -> pod.requests().checkpoint().isPresent()
                        && exits.verdictOn(pod.uid()) instanceof ExitVerdict.Interrupted)
                .findFirst();
    }

    void forgetPlaces() {
        lost.clear();
    }

    List<Nominee.Place> places() {
        return lost.values().stream()
                .map(pod -> pod.pin().orElseThrow())
                .map(pin -> new Nominee.Place(pin.node(), pin.gpus()))
                .toList();
    }

    /** One stand-in for each lost member, which holds its place in the queue and cannot start. */
    Stream<PendingWorkload> standIns() {
        return lost.values().stream()
                .map(pod -> new PendingWorkload(
                        "place-of-" + pod.uid(),
                        pod.ref(),
                        new QueueOrder(cache.priorityOf(pod), pod.lineage().queuedAt(), pod.uid()),
                        cache.rankOf(pod),
                        GpuRequirement.of(pod.request()),
                        new PodNeeds(pod.info(), Constraints.tolerating(taintsAround(pod)), VolumeNeeds.NONE),
                        false,
                        false,
                        false,
                        Map.of(),
                        Optional.empty()));
    }

    /** The cache keeps no constraints of a pinned pod. It is taken to tolerate what its node had before it was drained. */
    private List<NodeFacts.Taint> taintsAround(GpuPod pod) {
        return cache.nodes().named(pod.pin().orElseThrow().node()).stream()
                .flatMap(node -> node.facts().taints().stream())
                .filter(taint -> !taint.key().startsWith("node.kubernetes.io/"))
                .toList();
    }
}
