package dev.berth.operator.gang;

import dev.berth.operator.binding.GrantTracker;
import dev.berth.operator.cache.ClusterCache;
import dev.berth.operator.cache.GpuPod;
import dev.berth.operator.placement.PendingGang;
import dev.berth.operator.placement.PendingWorkload;
import dev.berth.operator.placement.PreemptionRank;
import dev.berth.operator.placement.QueueOrder;
import dev.berth.operator.placement.filter.NodeRule;
import dev.berth.operator.placement.filter.Selector;
import dev.berth.operator.scheduler.Scheduler;
import java.time.Instant;
import java.util.Collections;
import java.util.Comparator;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import java.util.Set;
import java.util.TreeSet;
import java.util.stream.Stream;

/** Keeps one gang's entries in the scheduler's queue: one for all the pods that its minimum lacks, or one for each pod beyond it. */
final class GangEntries {
    private final String key;
    private final ClusterCache cache;
    private final Scheduler scheduler;
    private final GrantTracker grants;

    /** The scheduler's key for each pod that is in the queue, by the pod's UID. */
    private Map<String, String> keys = Map.of();

    private Set<String> queued = Set.of();

    GangEntries(String key, ClusterCache cache, Scheduler scheduler, GrantTracker grants) {
        this.grants = grants;
        this.key = key;
        this.cache = cache;
        this.scheduler = scheduler;
    }

    Optional<String> keyOf(String podUid) {
        return Optional.ofNullable(keys.get(podUid));
    }

    /** Queues the lacking pods as one workload, which is as old as the gang and has the lowest priority in it. */
    void putTogether(List<PendingWorkload> lacking, List<GpuPod> holding, Optional<String> topology) {
        List<PreemptionRank> ranks = Stream.concat(
                        lacking.stream().map(PendingWorkload::rank),
                        holding.stream().map(cache::rankOf))
                .toList();
        PreemptionRank lowest = Collections.min(ranks, Comparator.comparingInt(PreemptionRank::priority))
                .withReclaimable(ranks.stream().allMatch(PreemptionRank::reclaimable));
        Instant queuedAt = Stream.concat(
                        lacking.stream().map(member -> member.order().queuedAt()),
                        holding.stream().map(pod -> pod.lineage().queuedAt()))
                .min(Comparator.naturalOrder())
                .orElseThrow();
        put(List.of(PendingWorkload.ofGang(
                new QueueOrder(lowest.priority(), queuedAt, key),
                lowest,
                new PendingGang(lacking, topology, nodesOf(holding)))));
    }

    /** Queues pods beyond the minimum one by one, in the gang's domain if it must keep to one. */
    void putExtras(List<PendingWorkload> extras, List<GpuPod> holding, Optional<String> topology) {
        Optional<NodeRule> domain = topology.flatMap(label -> nodesOf(holding).stream()
                .flatMap(name -> cache.nodes().named(name).stream())
                .flatMap(node -> Stream.ofNullable(node.facts().labels().get(label)))
                .findFirst()
                .map(value -> NodeRule.of("its gang has another " + label, Selector.of(Map.of(label, value)))));
        put(extras.stream()
                .map(each -> domain.map(each::restrictedTo).orElse(each).asExtra())
                .toList());
    }

    /** Replaces all the gang's entries with these. */
    void put(List<PendingWorkload> entries) {
        Set<String> before = queued;
        queued = new TreeSet<>();
        keys = new HashMap<>();
        for (PendingWorkload entry : entries) {
            queued.add(entry.key());
            entry.members().forEach(member -> keys.put(member.pod().uid(), entry.key()));
        }
        before.stream().filter(old -> !queued.contains(old)).forEach(scheduler::remove);
        entries.forEach(scheduler::enqueue);
    }

    private Set<String> nodesOf(List<GpuPod> holding) {
        Set<String> nodes = new TreeSet<>();
        holding.forEach(pod -> grants.inForceFor(pod.uid()).ifPresent(grant -> nodes.add(grant.node())));
        return nodes;
    }
}
