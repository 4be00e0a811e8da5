package dev.berth.operator.scheduler;

import dev.berth.operator.placement.Allocation;
import dev.berth.operator.placement.ClusterSnapshot;
import dev.berth.operator.placement.NodeAssigner;
import dev.berth.operator.placement.NodeInfo;
import dev.berth.operator.placement.PendingWorkload;
import dev.berth.operator.placement.Reservation;
import dev.berth.operator.placement.VictimRules;
import dev.berth.operator.placement.share.QueueCap;
import dev.berth.operator.queue.TimerQueue;
import java.time.Duration;
import java.time.Instant;
import java.util.ArrayList;
import java.util.Collection;
import java.util.HashMap;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import java.util.TreeMap;
import java.util.function.Predicate;
import java.util.stream.Stream;
import org.jspecify.annotations.Nullable;

/**
 * Decides when GPUs or quota are reserved for a workload that has waited past the backfill window.
 *
 * <p>Nobody knows when a pod will end. So a reservation lapses after one more window, and returns only where the pods
 * that ran at that moment are no longer in the way. It then lasts as long as the workload has been overdue. Memory
 * beside a pod that never ends is thus free for others, while a workload behind finite pods outlasts them in the end.
 */
final class ReservationTracker {
    private static final class Attempt {
        private final Instant firstAt;
        private Instant lapsedAt = Instant.MIN;
        private @Nullable Runnable release;

        Attempt(Instant firstAt) {
            this.firstAt = firstAt;
        }
    }

    private final ClusterSnapshot snapshot;
    private final SchedulingStrategy strategy;
    private final Map<String, Attempt> attempts = new HashMap<>();
    private final Map<String, List<Reservation>> gpuReservations = new LinkedHashMap<>();
    private final Map<String, List<PendingWorkload>> quotaOwners = new HashMap<>();
    private final Map<String, Map.Entry<QueueCap, PendingWorkload>> capOwners = new TreeMap<>();

    /** When each workload becomes overdue, or its reservation lapses. */
    private final TimerQueue<String> timers = new TimerQueue<>();

    ReservationTracker(ClusterSnapshot snapshot, SchedulingStrategy strategy) {
        this.snapshot = snapshot;
        this.strategy = strategy;
    }

    /** Reserves GPUs for a workload that fits on none of these nodes, if it is time for that. */
    void reserveGpus(VictimRules rules, Collection<NodeInfo> tried, Instant now) {
        PendingWorkload workload = rules.workload();
        boolean first = !attempts.containsKey(workload.key());
        Attempt attempt = dueAttempt(workload, now);
        if (attempt == null) {
            return;
        }
        Predicate<Allocation> awaited = allocation -> !allocation.since().isBefore(attempt.lapsedAt);
        Collection<NodeInfo> nodes = first ? snapshot.nodes() : tried;
        if (nodes.stream().noneMatch(node -> Reservation.isPossible(node, rules, awaited))) {
            return;
        }
        List<Reservation> made =
                Planner.of(rules, strategy).reserve(workload.gang().isPresent() ? snapshot.nodes() : nodes, awaited);
        if (!made.isEmpty()) {
            gpuReservations.put(workload.key(), made);
            hold(workload, attempt, now, () -> {
                gpuReservations.remove(workload.key());
                for (Reservation reservation : made) {
                    reservation.node().reservations().remove(reservation);
                    snapshot.changes().nodes().add(reservation.node());
                }
            });
        }
    }

    /** Reserves what is left under a cap of its queue for a workload that the cap stops, if it is time for that. */
    void reserveCap(VictimRules rules, QueueCap cap, Instant now) {
        PendingWorkload workload = rules.workload();
        Attempt attempt = dueAttempt(workload, now);
        // Under a model's cap this would also hold up the workloads that can use other models.
        if (attempt == null
                || cap.account().model().isPresent()
                || rules.claim().leastNeed() > cap.amount()) {
            return;
        }
        long awaited = snapshot.nodes().stream()
                .flatMap(node -> node.allocations().stream())
                .filter(allocation -> !allocation.since().isBefore(attempt.lapsedAt))
                .flatMap(allocation -> snapshot.shares().chargeOf(allocation.id()).stream())
                .mapToLong(charge -> cap.freedBy(charge, snapshot.shares()))
                .sum();
        if (rules.claim().leastNeed() <= cap.roomLater() + awaited) {
            capOwners.put(workload.key(), Map.entry(cap, workload));
            hold(workload, attempt, now, () -> capOwners.remove(workload.key()));
        }
    }

    /** The workload of the same queue for which what is left under one of this workload's caps is kept. */
    Optional<PendingWorkload> capOwnerAheadOf(VictimRules rules) {
        PendingWorkload workload = rules.workload();
        return capOwners.values().stream()
                .filter(each -> rules.claim().caps().contains(each.getKey()))
                .map(Map.Entry::getValue)
                .filter(owner -> owner.rank().queue().equals(workload.rank().queue())
                        && owner.order().compareTo(workload.order()) < 0)
                .findFirst();
    }

    /** Reserves its Namespace's quota for a workload that only the quota stops, if it is time for that. */
    void reserveQuota(PendingWorkload workload, long neededMiB, Instant now) {
        String namespace = workload.pod().namespace();
        Attempt attempt = dueAttempt(workload, now);
        if (attempt == null || quotaOwnerAheadOf(workload).isPresent()) {
            return;
        }
        long awaitedMiB = snapshot.nodes().stream()
                .flatMap(node -> node.allocations().stream())
                .filter(allocation -> allocation.pod().namespace().equals(namespace)
                        && !allocation.since().isBefore(attempt.lapsedAt))
                .mapToLong(Allocation::grantedMiB)
                .sum();
        NodeAssigner assigner = new NodeAssigner(workload, snapshot, strategy.placement());
        if (neededMiB <= snapshot.quotaLeftMiB(namespace) + awaitedMiB
                && snapshot.nodes().stream()
                        .anyMatch(node -> assigner.mismatch(node).isEmpty())) {
            quotaOwners.computeIfAbsent(namespace, _ -> new ArrayList<>()).add(workload);
            hold(workload, attempt, now, () -> {
                quotaOwners.computeIfPresent(
                        namespace, (_, owners) -> owners.remove(workload) && owners.isEmpty() ? null : owners);
                snapshot.changes().namespaces().add(namespace);
            });
        }
    }

    Optional<PendingWorkload> quotaOwnerAheadOf(PendingWorkload workload) {
        return quotaOwners.getOrDefault(workload.pod().namespace(), List.of()).stream()
                .filter(owner -> owner.order().compareTo(workload.order()) < 0)
                .findFirst();
    }

    /** Ends the reservations that have lapsed. Returns the keys of their owners and of the newly overdue workloads. */
    List<String> advance(Instant now) {
        blockedOwners().forEach(key -> timers.set(key, now));
        List<String> due = timers.takeDue(now);
        for (String key : due) {
            Attempt attempt = attempts.get(key);
            if (attempt != null && attempt.release != null) {
                attempt.release.run();
                attempt.release = null;
                attempt.lapsedAt = now;
            }
        }
        return due;
    }

    Optional<Instant> nextDue() {
        return blockedOwners().findAny().map(_ -> Instant.EPOCH).or(timers::next);
    }

    /** A reservation that can no longer come true lapses at once. */
    private Stream<String> blockedOwners() {
        return gpuReservations.entrySet().stream()
                .filter(entry -> entry.getValue().stream().anyMatch(Reservation::isBlocked))
                .map(Map.Entry::getKey);
    }

    void remove(String key) {
        timers.cancel(key);
        Attempt attempt = attempts.remove(key);
        if (attempt != null && attempt.release != null) {
            attempt.release.run();
        }
    }

    /** Null while the workload is not overdue yet, has a reservation already, or is beyond its gang's minimum. */
    private @Nullable Attempt dueAttempt(PendingWorkload workload, Instant now) {
        if (workload.order().extra()) {
            return null;
        }
        Attempt attempt = attempts.get(workload.key());
        if (attempt != null) {
            return attempt.release == null ? attempt : null;
        }
        Instant overdueAt = workload.order().queuedAt().plus(strategy.backfillWindow());
        if (overdueAt.isAfter(now)) {
            timers.set(workload.key(), overdueAt);
            return null;
        }
        attempt = new Attempt(now);
        attempts.put(workload.key(), attempt);
        return attempt;
    }

    private void hold(PendingWorkload workload, Attempt attempt, Instant now, Runnable release) {
        attempt.release = release;
        Duration overdueFor =
                attempt.lapsedAt.equals(Instant.MIN) ? Duration.ZERO : Duration.between(attempt.firstAt, now);
        timers.cancel(workload.key());
        timers.set(
                workload.key(),
                now.plus(strategy.backfillWindow()).plus(overdueFor).plusMillis(1));
    }
}
