package dev.berth.operator.gpuqueue;

import dev.berth.api.GpuQueue;
import dev.berth.api.GpuQueueStatus;
import dev.berth.api.Names;
import dev.berth.kube.ApiRequest;
import dev.berth.operator.binding.OperatorContext;
import dev.berth.operator.cache.ClusterCache;
import dev.berth.operator.cache.QueueRecord;
import dev.berth.operator.cache.QueueTree;
import dev.berth.operator.client.ObjectKey;
import dev.berth.operator.client.WorkQueue;
import dev.berth.operator.placement.share.MicroGpus;
import dev.berth.operator.placement.share.Shares;
import dev.berth.operator.queue.QueuePositions;
import dev.berth.operator.scheduler.Scheduler;
import java.time.Duration;
import java.time.Instant;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import java.util.Set;
import java.util.TreeSet;
import java.util.concurrent.CompletableFuture;
import java.util.stream.Collectors;
import java.util.stream.Stream;
import org.jspecify.annotations.Nullable;

/** Gives the scheduler the tree of queues, and writes each GpuQueue's status. */
public final class GpuQueueController {
    private static final Duration SHORTEST_INTERVAL = Duration.ofSeconds(1);

    /** The history changes even while nothing else does. */
    private static final Duration LONGEST_INTERVAL = Duration.ofMinutes(5);

    private final OperatorContext context;
    private final ClusterCache cache;
    private final Scheduler scheduler;
    private final QueuePositions positions;
    private final WorkQueue queue;
    private @Nullable QueueTree tree;
    private Map<String, GpuQueueStatus> wanted = Map.of();
    private List<Object> reportedFrom = List.of();
    private Instant reportedAt = Instant.EPOCH;

    public GpuQueueController(OperatorContext context, Scheduler scheduler, QueuePositions positions) {
        this.context = context;
        this.cache = context.cache();
        this.scheduler = scheduler;
        this.positions = positions;
        this.queue = new WorkQueue(GpuQueue.KIND, 2, context.clock(), this::write);
    }

    public WorkQueue queue() {
        return queue;
    }

    /** A GpuQueue has changed, if only in its status. */
    public void mark() {
        reportedFrom = List.of();
    }

    /** Hands a changed tree to the scheduler. Returns the namespaces that have moved to another queue. */
    public Set<String> refresh(Instant now) {
        QueueTree before = tree;
        QueueTree latest = cache.queueTree();
        if (latest.equals(before)) {
            return Set.of();
        }
        tree = latest;
        mark();
        if (!latest.configs().equals(before == null ? List.of() : before.configs())) {
            Shares earlier = shares();
            earlier.advance(now);
            scheduler.putQueues(latest.configs());
            cache.queues().records().stream()
                    .filter(each -> earlier.named(each.name()).isEmpty())
                    .forEach(each -> shares().named(each.name())
                            .ifPresent(node -> node.restoreRecentlyBorrowed(
                                    (double) MicroGpus.of(each.status().recentlyBorrowedGpus()))));
        }
        return before == null
                ? Set.of()
                : Stream.concat(
                                before.queueByNamespace().keySet().stream(),
                                latest.queueByNamespace().keySet().stream())
                        .filter(namespace -> !before.queueOf(namespace).equals(latest.queueOf(namespace)))
                        .collect(Collectors.toSet());
    }

    public Optional<Instant> nextDue() {
        return Optional.of(reportedAt.plus(reportedFrom.equals(inputs()) ? LONGEST_INTERVAL : SHORTEST_INTERVAL))
                .filter(_ -> shares().isEnabled());
    }

    /** Works the statuses out again, if it is time for that. */
    public void report(Instant now) {
        if (nextDue().filter(due -> !due.isAfter(now)).isEmpty()) {
            return;
        }
        reportedAt = now;
        reportedFrom = inputs();
        // The scheduler must run when a minimum runtime ends, so the time does not move past one here.
        if (!scheduler.hasWork(now)) {
            shares().advance(now);
        }
        wanted = new QueueStatuses(cache.queueTree(), scheduler, positions)
                .of(cache.queues().records(), now);
        new TreeSet<>(wanted.keySet()).forEach(name -> queue.add(new ObjectKey("", name)));
    }

    private List<Object> inputs() {
        return List.of(
                shares().version(),
                positions.version(),
                scheduler.snapshot().nodes().size());
    }

    private Shares shares() {
        return scheduler.snapshot().shares();
    }

    private CompletableFuture<?> write(ObjectKey key) {
        GpuQueueStatus status = wanted.get(key.id());
        QueueRecord stored = cache.queues().named(key.id()).orElse(null);
        if (status == null || stored == null || status.equals(stored.status())) {
            return WorkQueue.done();
        }
        String apiVersion = Names.GROUP + "/" + Names.VERSION;
        Map<String, Object> update = Map.of(
                "apiVersion",
                apiVersion,
                "kind",
                GpuQueue.KIND,
                "metadata",
                Map.of("name", stored.name(), "resourceVersion", stored.resourceVersion()),
                "status",
                status);
        return context.api()
                .send(
                        ApiRequest.update("/apis/" + apiVersion + "/gpuqueues/" + stored.name() + "/status", update),
                        GpuQueue.class)
                .thenAccept(cache::assume);
    }
}
