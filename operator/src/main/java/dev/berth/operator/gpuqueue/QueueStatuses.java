package dev.berth.operator.gpuqueue;

import dev.berth.api.Conditions;
import dev.berth.api.GpuQueueStatus;
import dev.berth.operator.cache.QueueRecord;
import dev.berth.operator.cache.QueueTree;
import dev.berth.operator.placement.share.FairShares;
import dev.berth.operator.placement.share.MicroGpus;
import dev.berth.operator.placement.share.QueueAccount;
import dev.berth.operator.placement.share.QueueNode;
import dev.berth.operator.placement.share.Shares;
import dev.berth.operator.queue.QueuePositions;
import dev.berth.operator.scheduler.Scheduler;
import dev.berth.request.Text;
import io.fabric8.kubernetes.api.model.Condition;
import java.time.Instant;
import java.util.Collection;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import java.util.stream.Collectors;
import java.util.stream.Stream;

/** Works out the statuses of all the GpuQueues from the scheduler's snapshot. */
final class QueueStatuses {
    private static final String COVERED = "GuaranteeCovered";
    private static final int NAMESPACES_LISTED = 1000;

    private final QueueTree tree;
    private final Scheduler scheduler;
    private final Shares shares;
    private final QueuePositions positions;

    /** The number of GPUs of each product. */
    private final Map<String, Long> gpus;

    QueueStatuses(QueueTree tree, Scheduler scheduler, QueuePositions positions) {
        this.tree = tree;
        this.scheduler = scheduler;
        this.shares = scheduler.snapshot().shares();
        this.positions = positions;
        this.gpus = scheduler.snapshot().nodes().stream()
                .flatMap(node -> node.gpus().stream())
                .collect(Collectors.groupingBy(gpu -> gpu.gpu().model(), Collectors.counting()));
    }

    Map<String, GpuQueueStatus> of(Collection<QueueRecord> queues, Instant now) {
        Map<String, Long> waiting = scheduler
                .allWaiting()
                .collect(Collectors.groupingBy(
                        workload -> workload.rank().queue(),
                        Collectors.summingLong(workload ->
                                scheduler.snapshot().claimFor(workload).leastNeed())));
        Map<String, Double> fair =
                FairShares.of(shares, waiting, capacityOf(shares.root().total()));
        Map<String, List<String>> namespaces = tree.queueByNamespace().entrySet().stream()
                .collect(Collectors.groupingBy(
                        Map.Entry::getValue, Collectors.mapping(Map.Entry::getKey, Collectors.toList())));
        Map<String, GpuQueueStatus> statuses = new HashMap<>();
        for (QueueRecord record : queues) {
            shares.named(record.name())
                    .ifPresent(queue -> statuses.put(
                            record.name(),
                            new GpuQueueStatus(
                                    MicroGpus.toGpus((double) queue.total().now()),
                                    MicroGpus.toGpus(fair.getOrDefault(queue.name(), 0.0)),
                                    waitingIn(queue),
                                    MicroGpus.toGpus(queue.recentlyBorrowed()),
                                    namespaces.getOrDefault(queue.name(), List.of()).stream()
                                            .limit(NAMESPACES_LISTED)
                                            .toList(),
                                    List.of(ready(record, now), covered(record, queue, now)),
                                    record.generation())));
        }
        return statuses;
    }

    private int waitingIn(QueueNode queue) {
        return positions.count(queue.name())
                + queue.children().stream().mapToInt(this::waitingIn).sum();
    }

    private Condition ready(QueueRecord record, Instant now) {
        Optional<QueueTree.Problem> problem = tree.problemOf(record.name());
        return Conditions.next(
                record.status().conditions(),
                "Ready",
                problem.isEmpty(),
                problem.map(each -> each.reason().name()).orElse("Ready"),
                problem.map(each -> Text.line(each.message(), 1000)).orElse("The queue is in force."),
                now);
    }

    private Condition covered(QueueRecord record, QueueNode queue, Instant now) {
        Optional<String> shortage = queue.accounts().stream()
                .filter(account -> account.guarantee() > 0)
                .flatMap(account -> {
                    long promised = promised(shares.root(), account.model());
                    return promised <= capacityOf(account)
                            ? Stream.empty()
                            : Stream.of("The guarantees"
                                    + account.model()
                                            .map(model -> " for " + model)
                                            .orElse("") + " add up to " + MicroGpus.format(promised)
                                    + ", and the cluster has " + MicroGpus.format(capacityOf(account)) + ".");
                })
                .findFirst();
        return Conditions.next(
                record.status().conditions(),
                COVERED,
                shortage.isEmpty(),
                shortage.isEmpty() ? COVERED : "GuaranteesExceedCluster",
                shortage.orElse("The cluster has enough GPUs for the guarantees."),
                now);
    }

    /** What the queue or its children are guaranteed of this model, or of all models. */
    private static long promised(QueueNode queue, Optional<String> model) {
        long own = queue.accounts().stream()
                .filter(account -> account.model().equals(model))
                .mapToLong(QueueAccount::guarantee)
                .sum();
        return Math.max(
                own,
                queue.children().stream()
                        .mapToLong(child -> promised(child, model))
                        .sum());
    }

    private long capacityOf(QueueAccount account) {
        return MicroGpus.GPU
                * gpus.entrySet().stream()
                        .filter(each -> account.covers(each.getKey()))
                        .mapToLong(Map.Entry::getValue)
                        .sum();
    }
}
