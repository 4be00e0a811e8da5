package dev.berth.operator.cluster;

import dev.berth.api.GpuWorkloadStatus;
import dev.berth.operator.state.PodRecord;
import dev.berth.operator.state.WorkloadRecord;
import io.fabric8.kubernetes.api.model.Pod;
import java.time.Instant;
import java.util.Comparator;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import java.util.Set;
import java.util.stream.Collectors;

/**
 * Lets the replacement of a preempted pod of a Job or Deployment keep its place in the queue. The victim's mirror
 * holds its age, so this survives a restart of the operator.
 */
public final class Seniority {
    private final Table<Pod, PodRecord> pods;
    private final Map<String, Map<String, Instant>> victimsByOwner = new HashMap<>();

    /** Must be made before the cache starts. */
    public Seniority(ClusterCache cache) {
        pods = cache.pods();
        cache.workloads().listen(this::note);
    }

    /** The oldest age among the controller's victims that no pod of that controller has taken over. */
    public Optional<Instant> inheritedBy(String ownerUid) {
        List<Instant> ages = agesOf(ownerUid);
        if (ages.isEmpty()) {
            return Optional.empty();
        }
        Set<Instant> taken = pods.records().stream()
                .filter(pod -> ownerUid.equals(pod.ref().owner())
                        && pod.deleteBy().isEmpty()
                        && pod.displacement().isEmpty())
                .flatMap(pod -> pod.berth().stream())
                .map(pod -> pod.rank().queuedAt())
                .collect(Collectors.toSet());
        return ages.stream().filter(age -> !taken.contains(age)).min(Comparator.naturalOrder());
    }

    private synchronized List<Instant> agesOf(String ownerUid) {
        return List.copyOf(victimsByOwner.getOrDefault(ownerUid, Map.of()).values());
    }

    private synchronized void note(Optional<WorkloadRecord> before, Optional<WorkloadRecord> after) {
        displaced(before)
                .ifPresent(victim -> victimsByOwner.computeIfPresent(victim.owner(), (_, ages) -> {
                    ages.remove(victim.podUid());
                    return ages.isEmpty() ? null : ages;
                }));
        displaced(after)
                .ifPresent(victim -> Ages.parse(victim.queuedAt())
                        .ifPresent(age -> victimsByOwner
                                .computeIfAbsent(victim.owner(), _ -> new HashMap<>())
                                .put(victim.podUid(), age)));
    }

    private static Optional<GpuWorkloadStatus.Displaced> displaced(Optional<WorkloadRecord> workload) {
        return workload.filter(each -> each.mirrorOf().isPresent())
                .map(each -> each.status().displaced())
                .filter(victim -> victim.owner() != null);
    }
}
