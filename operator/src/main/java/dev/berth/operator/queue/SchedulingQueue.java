package dev.berth.operator.queue;

import dev.berth.operator.placement.PendingWorkload;
import dev.berth.operator.placement.QueueOrder;
import dev.berth.operator.placement.filter.NodeFilter;
import dev.berth.operator.placement.filter.NodeOccupancy;
import dev.berth.operator.placement.filter.PodTerm;
import java.util.Collection;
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
    private final NavigableMap<QueueOrder, WorkloadGroup> byHead = new TreeMap<>();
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
                key -> new WorkloadGroup(key, workload.shape(), NodeFilter.isLocal(workload.needs(), occupancy)));
        if (!group.members.isEmpty()) {
            byHead.remove(group.members.firstKey());
            // A new head may be ahead of the reservations that kept the old one out.
            group.setParked(group.isParked() && workload.order().compareTo(group.members.firstKey()) > 0);
        }
        group.members.put(workload.order(), workload);
        byHead.put(group.members.firstKey(), group);
        entries.put(workload.key(), new Entry(workload, group));
        keysInOrder.put(workload.order(), workload.key());
    }

    public void remove(String key) {
        Entry entry = entries.remove(key);
        if (entry == null) {
            return;
        }
        WorkloadGroup group = entry.group;
        byHead.remove(group.members.firstKey());
        group.members.remove(entry.workload.order());
        keysInOrder.remove(entry.workload.order());
        if (group.members.isEmpty()) {
            groups.remove(group.key);
        } else {
            byHead.put(group.members.firstKey(), group);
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

    /** The group whose head comes next after this place in the queue, or the first group if no place is given. */
    public @Nullable WorkloadGroup after(@Nullable QueueOrder place) {
        Map.Entry<QueueOrder, WorkloadGroup> next = place == null ? byHead.firstEntry() : byHead.higherEntry(place);
        return next == null ? null : next.getValue();
    }

    /** Returns the groups in the order of their first members. */
    public Collection<WorkloadGroup> groups() {
        return byHead.values();
    }

    public List<String> firstKeys(int count) {
        return keysInOrder.values().stream().limit(count).toList();
    }

    private WorkloadGroup.Key keyOf(PendingWorkload workload) {
        return new WorkloadGroup.Key(
                workload.requirement(),
                workload.rank(),
                workload.mayPreempt(),
                workload.preemptible(),
                workload.mayStart(),
                workload.avoided(),
                occupancy.signature(workload.needs()));
    }
}
