package dev.berth.sandbox.fairshare;

import static java.util.Objects.requireNonNull;

import dev.berth.api.PodRef;
import dev.berth.api.PowerPolicySpec;
import dev.berth.operator.placement.Allocation;
import dev.berth.operator.placement.Gpu;
import dev.berth.operator.placement.GpuRequirement;
import dev.berth.operator.placement.NodeState;
import dev.berth.operator.placement.PendingGang;
import dev.berth.operator.placement.PendingWorkload;
import dev.berth.operator.placement.PlacementPolicy;
import dev.berth.operator.placement.PreemptionRank;
import dev.berth.operator.placement.QueueOrder;
import dev.berth.operator.placement.filter.NodeFacts;
import dev.berth.operator.placement.filter.PodInfo;
import dev.berth.operator.placement.filter.PodNeeds;
import dev.berth.operator.placement.filter.Resources;
import dev.berth.operator.placement.share.QueueConfig;
import dev.berth.operator.scheduler.Scheduler;
import dev.berth.operator.scheduler.SchedulingStrategy;
import dev.berth.request.GpuModels;
import dev.berth.request.Vram;
import java.time.Duration;
import java.time.Instant;
import java.util.ArrayList;
import java.util.Collection;
import java.util.Comparator;
import java.util.HashMap;
import java.util.LinkedHashMap;
import java.util.LinkedHashSet;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import java.util.Set;
import java.util.TreeSet;
import java.util.function.UnaryOperator;
import java.util.stream.IntStream;
import java.util.stream.Stream;

/** Nodes of 8 GPUs with no control plane, in which the scheduler's grants and evictions come true at once. */
public final class WholeGpuCluster {
    public static final int GPUS_PER_NODE = 8;
    private static final long GPU_MIB = 16_000;

    /** The jobs that one cycle has started and evicted. */
    public record Changes(List<TraceJob> started, List<TraceJob> evicted) {}

    private final Scheduler scheduler;
    private final Map<String, NodeState> nodes = new HashMap<>();
    private final Map<String, TraceJob> jobs = new HashMap<>();

    /** The nodes of each running job, by its name. */
    private final Map<String, Set<String>> running = new HashMap<>();

    private long grants;

    public WholeGpuCluster(int nodeCount, Collection<QueueConfig> queues, Duration backfillWindow) {
        scheduler = new Scheduler(
                new SchedulingStrategy(PlacementPolicy.FRAGMENTATION_AWARE, backfillWindow), () -> "grant-" + grants++);
        scheduler.putQueues(queues);
        for (int index = 0; index < nodeCount; index++) {
            String name = "node-" + index;
            NodeFacts facts = new NodeFacts(name, Map.of(), List.of(), Resources.NONE);
            List<Gpu> gpus = IntStream.range(0, GPUS_PER_NODE)
                    .mapToObj(
                            i -> new Gpu(i, name + "/" + i, "GPU", GPU_MIB, 0, "", false, Optional.empty(), List.of()))
                    .toList();
            nodes.put(
                    name,
                    new NodeState(
                            facts, gpus, List.of(), PowerPolicySpec.DEFAULTS.maxPodsPerGpu(), Optional.empty(), false));
            scheduler.snapshot().putNode(name, Optional.of(facts));
            change(name, allocations -> allocations);
        }
    }

    /** A job that is larger than a node becomes a gang of pods that each fill one. */
    public void submit(TraceJob job) {
        jobs.put(job.name(), job);
        QueueOrder order = new QueueOrder(0, Instant.ofEpochSecond(job.arrival()), job.name());
        PreemptionRank rank = PreemptionRank.inNamespace(job.tenant(), 0).inQueue(job.tenant());
        List<PendingWorkload> pods = new ArrayList<>();
        for (int left = job.gpus(); left > 0; left -= GPUS_PER_NODE) {
            String key = job.gpus() <= GPUS_PER_NODE ? job.name() : job.name() + "-" + pods.size();
            pods.add(new PendingWorkload(
                    key,
                    new PodRef(job.tenant(), key, key, job.name()),
                    order,
                    rank,
                    new GpuRequirement(new Vram.WholeGpu(), Math.min(left, GPUS_PER_NODE), true, GpuModels.ANY),
                    PodNeeds.of(PodInfo.of(job.tenant(), Resources.NONE)),
                    true,
                    true,
                    true,
                    Map.of(),
                    Optional.empty()));
        }
        scheduler.enqueue(
                pods.size() == 1
                        ? pods.getFirst()
                        : PendingWorkload.ofGang(order, rank, new PendingGang(pods, Optional.empty(), Set.of())));
    }

    public void end(TraceJob job) {
        requireNonNull(running.remove(job.name()))
                .forEach(node -> change(
                        node,
                        allocations -> allocations.filter(
                                each -> !job.name().equals(each.pod().owner()))));
        jobs.remove(job.name());
    }

    public boolean hasWork(Instant now) {
        return scheduler.hasWork(now);
    }

    public Optional<Instant> nextDue() {
        return scheduler.nextDue();
    }

    /** Runs one cycle. Its victims leave, and are queued again with their age. */
    public Changes schedule(Instant now) {
        Set<TraceJob> started = new LinkedHashSet<>();
        Map<String, List<Allocation>> byNode = new LinkedHashMap<>();
        for (Scheduler.Placed placed : scheduler.schedule(now)) {
            TraceJob job = jobOf(placed.workload().pod());
            started.add(job);
            running.computeIfAbsent(job.name(), _ -> new TreeSet<>()).add(placed.node());
            Allocation allocation = Allocation.of(
                    placed.grantId(), placed.workload(), placed.gpus(), Allocation.State.PREEMPTIBLE, now);
            byNode.computeIfAbsent(placed.node(), _ -> new ArrayList<>())
                    .add(job.gpus() > GPUS_PER_NODE ? allocation.inGang(job.name()) : allocation);
        }
        byNode.forEach((node, added) -> change(node, allocations -> Stream.concat(allocations, added.stream())));
        List<TraceJob> evicted = scheduler.nominees().values().stream()
                .flatMap(nominee -> nominee.victims().stream())
                .map(victim -> jobOf(victim.pod()))
                .distinct()
                .sorted(Comparator.comparing(TraceJob::name))
                .toList();
        evicted.forEach(this::end);
        evicted.forEach(this::submit);
        return new Changes(List.copyOf(started), evicted);
    }

    private TraceJob jobOf(PodRef pod) {
        return requireNonNull(jobs.get(pod.owner()));
    }

    private void change(String name, UnaryOperator<Stream<Allocation>> edit) {
        NodeState next = requireNonNull(nodes.get(name));
        next = next.withAllocations(edit.apply(next.allocations().stream()).toList());
        nodes.put(name, next);
        scheduler.snapshot().putGpuNode(next);
    }
}
