package dev.berth.operator.scheduler;

import static java.util.Objects.requireNonNull;

import dev.berth.operator.placement.ClusterSnapshot;
import dev.berth.operator.placement.PendingWorkload;
import dev.berth.operator.placement.QueueOrder;
import dev.berth.operator.placement.share.QueueNode;
import dev.berth.operator.placement.share.ShareClaim;
import dev.berth.operator.placement.share.Standing;
import dev.berth.operator.queue.SchedulingQueue;
import dev.berth.operator.queue.WorkloadGroup;
import java.util.HashMap;
import java.util.Map;
import java.util.Optional;
import java.util.TreeMap;
import org.jspecify.annotations.Nullable;

/** Gives out the waiting groups for one cycle. Shares decide whose queue is next, and priority and age decide inside it. */
final class QueueCursor {
    private record Head(WorkloadGroup group, PendingWorkload workload, ShareClaim claim, long sharesVersion) {}

    private final SchedulingQueue waiting;
    private final ClusterSnapshot snapshot;

    /** The last place that was served in each queue. */
    private final Map<String, QueueOrder> places = new HashMap<>();

    private final Map<String, Head> known = new HashMap<>();

    QueueCursor(SchedulingQueue waiting, ClusterSnapshot snapshot) {
        this.waiting = waiting;
        this.snapshot = snapshot;
    }

    /** The group to serve next, or null if the cycle has been through all of them. */
    @Nullable
    WorkloadGroup peek() {
        Map<String, WorkloadGroup> next = new TreeMap<>();
        for (String queue : waiting.queueNames()) {
            Optional.ofNullable(waiting.after(queue, places.get(queue))).ifPresent(group -> next.put(queue, group));
        }
        if (next.size() <= 1) {
            return next.values().stream().findFirst().orElse(null);
        }
        Map<QueueNode, Head> byLeaf = new HashMap<>();
        next.forEach((queue, group) -> byLeaf.put(snapshot.shares().leaf(queue), headOf(queue, group)));
        return requireNonNull(firstUnder(snapshot.shares().root(), byLeaf)).group;
    }

    /** Moves past this workload, which is about to be served. */
    void pass(PendingWorkload workload) {
        places.put(workload.rank().queue(), workload.order());
    }

    private Head headOf(String queue, WorkloadGroup group) {
        Head head = known.get(queue);
        long version = snapshot.shares().version();
        if (head == null
                || head.sharesVersion != version
                || !head.workload.key().equals(group.head().key())) {
            head = new Head(group, group.head(), snapshot.claimFor(group.head()), version);
            known.put(queue, head);
        }
        return head;
    }

    /** Each child puts its own first workload forward. The lowest standing wins, and then the older workload. */
    private static @Nullable Head firstUnder(QueueNode queue, Map<QueueNode, Head> byLeaf) {
        Head first = byLeaf.get(queue);
        Standing lowest = null;
        for (QueueNode child : queue.children()) {
            Head head = firstUnder(child, byLeaf);
            if (head != null) {
                Standing standing = head.claim.standingAt(child);
                int order = lowest == null ? -1 : standing.compareTo(lowest);
                if (order < 0 || (order == 0 && isOlder(head, requireNonNull(first)))) {
                    first = head;
                    lowest = standing;
                }
            }
        }
        return first;
    }

    private static boolean isOlder(Head head, Head other) {
        return head.workload.order().queuedAt().isBefore(other.workload.order().queuedAt());
    }
}
