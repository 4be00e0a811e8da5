package dev.berth.operator.queue;

import dev.berth.operator.placement.QueueOrder;
import java.time.Duration;
import java.time.Instant;
import java.util.ArrayList;
import java.util.Collections;
import java.util.Comparator;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.NavigableMap;
import java.util.Optional;
import java.util.TreeMap;

/**
 * The position in its queue that each waiting pod's status shows. One departure moves every pod behind it, and each new position
 * costs a write. So a position is renewed only when it is off by 1% or more, the worst first, and at a limited rate.
 */
public final class QueuePositions {
    static final int BURST = 200;
    static final int RENEWALS_PER_SECOND = 10;
    private static final double TOLERANCE = 0.01;
    private static final Duration INTERVAL = Duration.ofSeconds(1);

    private static final class Waiter {
        private String queue;
        private QueueOrder order;
        /** It is 0 until a status has asked for it. */
        private int shown;

        Waiter(String queue, QueueOrder order) {
            this.queue = queue;
            this.order = order;
        }
    }

    private record Outdated(Waiter waiter, int position, double error) {}

    private final Map<String, Waiter> byUid = new HashMap<>();
    private final Map<String, NavigableMap<QueueOrder, Waiter>> byQueue = new TreeMap<>();
    private long version;
    private boolean moved;
    private Instant renewedAt = Instant.EPOCH;
    private long allowance;

    /** Adds or moves the pod whose UID the order names. */
    public void put(String queue, QueueOrder order) {
        Waiter waiter = byUid.computeIfAbsent(order.uid(), _ -> new Waiter(queue, order));
        if (!inOrder(queue).containsKey(order)) {
            inOrder(waiter.queue).remove(waiter.order);
            waiter.queue = queue;
            waiter.order = order;
            inOrder(queue).put(order, waiter);
            moved = true;
            version++;
        }
    }

    public void remove(String podUid) {
        Waiter waiter = byUid.remove(podUid);
        if (waiter != null) {
            inOrder(waiter.queue).remove(waiter.order);
            moved = true;
            version++;
        }
    }

    public int count(String queue) {
        return byQueue.getOrDefault(queue, Collections.emptyNavigableMap()).size();
    }

    /** Rises whenever a pod comes, goes or moves. */
    public long version() {
        return version;
    }

    /**
     * Returns the position that the pod's status is to show, and remembers it. A new leader starts from the {@code stored}
     * position, so that it does not rewrite every status.
     */
    public Optional<Integer> show(String podUid, Optional<Integer> stored) {
        Waiter waiter = byUid.get(podUid);
        if (waiter == null) {
            return Optional.empty();
        }
        if (waiter.shown == 0) {
            // Most new pods are near the end, so counting from there is quick.
            waiter.shown = stored.orElseGet(() -> count(waiter.queue)
                    - inOrder(waiter.queue).tailMap(waiter.order, false).size());
            moved |= stored.isPresent();
        }
        return Optional.of(waiter.shown);
    }

    public Optional<Instant> nextDue() {
        return moved ? Optional.of(renewedAt.plus(INTERVAL)) : Optional.empty();
    }

    /** Renews the positions that are due, and returns the UIDs of their pods. */
    public List<String> renew(Instant now) {
        if (nextDue().filter(due -> !due.isAfter(now)).isEmpty()) {
            return List.of();
        }
        allowance = Math.min(BURST, allowance + Duration.between(renewedAt, now).toSeconds() * RENEWALS_PER_SECOND);
        renewedAt = now;
        List<Outdated> outdated = findOutdated();
        List<Outdated> worst = outdated.stream()
                .sorted(Comparator.comparingDouble(Outdated::error).reversed())
                .limit(allowance)
                .toList();
        worst.forEach(each -> each.waiter.shown = each.position);
        allowance -= worst.size();
        moved = worst.size() < outdated.size();
        return worst.stream().map(each -> each.waiter.order.uid()).toList();
    }

    private List<Outdated> findOutdated() {
        List<Outdated> outdated = new ArrayList<>();
        byQueue.values().removeIf(Map::isEmpty);
        for (NavigableMap<QueueOrder, Waiter> waiters : byQueue.values()) {
            int position = 0;
            for (Waiter waiter : waiters.values()) {
                position++;
                double error = (double) Math.abs(waiter.shown - position) / position;
                if (waiter.shown != 0 && error >= TOLERANCE) {
                    outdated.add(new Outdated(waiter, position, error));
                }
            }
        }
        return outdated;
    }

    private NavigableMap<QueueOrder, Waiter> inOrder(String queue) {
        return byQueue.computeIfAbsent(queue, _ -> new TreeMap<>());
    }
}
