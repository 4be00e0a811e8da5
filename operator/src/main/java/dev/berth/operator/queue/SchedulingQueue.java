package dev.berth.operator.queue;

import static java.util.Objects.requireNonNull;

import dev.berth.operator.placement.PendingGang;
import dev.berth.operator.placement.PendingWorkload;
import dev.berth.operator.placement.QueueOrder;
import dev.berth.operator.placement.filter.NodeFilter;
import dev.berth.operator.placement.filter.NodeOccupancy;
import dev.berth.operator.placement.filter.PodTerm;
import java.util.Collections;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.NavigableMap;
import java.util.Optional;
import java.util.Set;
import java.util.TreeMap;
import org.jspecify.annotations.Nullable;

/** The waiting workloads in their order, grouped so that a long queue of like requests costs as much as one. */
public final class SchedulingQueue {
    private record Entry(PendingWorkload workload, WorkloadGroup group) {}

    private final NodeOccupancy occupancy;
    private final Map<String, Entry> entries = new HashMap<>();
    private final Map<WorkloadGroup.Key, WorkloadGroup> groups = new HashMap<>();
    /** By the name of their queue, and then by their first member. */
    private final Map<String, NavigableMap<QueueOrder, WorkloadGroup>> byHead = new TreeMap<>();

    private final NavigableMap<QueueOrder, String> keysInOrder = new TreeMap<>();
    private Set<PodTerm> groupedUnder = Set.of();

    public SchedulingQueue(NodeOccupancy occupancy) {
        this.occupancy = occupancy;
    }

    public void add(PendingWorkload workload) {
        // The head of a group may have been kept out by an unbound claim that it shares, which the others do not.
        groupOf(workload.key())
                .filter(old -> old.head().key().equals(workload.key())
                        && !old.head().needs().volumes().unbound().isEmpty())
                .ifPresent(old -> old.setParked(false));
        remove(workload.key());
        WorkloadGroup group = groups.computeIfAbsent(
                keyOf(workload),
                key -> new WorkloadGroup(
                        key,
                        workload.members().stream().allMatch(member -> NodeFilter.isLocal(member.needs(), occupancy))));
        NavigableMap<QueueOrder, WorkloadGroup> heads =
                byHead.computeIfAbsent(workload.rank().queue(), _ -> new TreeMap<>());
        if (!group.members.isEmpty()) {
            heads.remove(group.members.firstKey());
            // A new head may be ahead of the reservations that kept the old one out.
            group.setParked(group.isParked() && workload.order().compareTo(group.members.firstKey()) > 0);
        }
        group.members.put(workload.order(), workload);
        heads.put(group.members.firstKey(), group);
        entries.put(workload.key(), new Entry(workload, group));
        keysInOrder.put(workload.order(), workload.key());
    }

    public void remove(String key) {
        Entry entry = entries.remove(key);
        if (entry == null) {
            return;
        }
        WorkloadGroup group = entry.group;
        String queue = entry.workload.rank().queue();
        NavigableMap<QueueOrder, WorkloadGroup> heads = requireNonNull(byHead.get(queue));
        heads.remove(group.members.firstKey());
        group.members.remove(entry.workload.order());
        keysInOrder.remove(entry.workload.order());
        if (group.members.isEmpty()) {
            groups.remove(group.key);
        } else {
            heads.put(group.members.firstKey(), group);
        }
        if (heads.isEmpty()) {
            byHead.remove(queue);
        }
    }

    /** Another pod's new anti-affinity term can tell apart workloads that were interchangeable. */
    public void regroup() {
        if (!groupedUnder.equals(occupancy.antiAffinityTerms())) {
            groupedUnder = Set.copyOf(occupancy.antiAffinityTerms());
            entries.values().stream()
                    .filter(entry -> !entry.group.key.equals(keyOf(entry.workload)))
                    .toList()
                    .forEach(entry -> add(entry.workload));
        }
    }

    public Optional<PendingWorkload> get(String key) {
        return Optional.ofNullable(entries.get(key)).map(Entry::workload);
    }

    public Optional<WorkloadGroup> groupOf(String key) {
        return Optional.ofNullable(entries.get(key)).map(Entry::group);
    }

    /** The names of the queues in which something waits. */
    public Set<String> queueNames() {
        return byHead.keySet();
    }

    /** The group whose head comes next after this place in that queue, or its first group if no place is given. */
    public @Nullable WorkloadGroup after(String queue, @Nullable QueueOrder place) {
        NavigableMap<QueueOrder, WorkloadGroup> heads = byHead.getOrDefault(queue, Collections.emptyNavigableMap());
        Map.Entry<QueueOrder, WorkloadGroup> next = place == null ? heads.firstEntry() : heads.higherEntry(place);
        return next == null ? null : next.getValue();
    }

    public boolean isEmpty() {
        return entries.isEmpty();
    }

    /** Returns the groups queue by queue, in the order of their first members. */
    public List<WorkloadGroup> groups() {
        return byHead.values().stream()
                .flatMap(heads -> heads.values().stream())
                .toList();
    }

    public List<String> firstKeys(int count) {
        return keysInOrder.values().stream().limit(count).toList();
    }

    private WorkloadGroup.Key keyOf(PendingWorkload workload) {
        return new WorkloadGroup.Key(
                workload.requirement(),
                workload.rank(),
                workload.order().extra(),
                workload.mayPreempt(),
                workload.preemptible(),
                workload.mayStart(),
                workload.avoided(),
                workload.gang().map(this::signatureOf).orElseGet(() -> occupancy.signature(workload.needs())));
    }

    private Object signatureOf(PendingGang gang) {
        Map<Object, Integer> counts = new HashMap<>();
        gang.byKind(occupancy).forEach((kind, members) -> counts.put(kind, members.size()));
        return List.of(counts, gang.topology(), gang.nodes());
    }
}
