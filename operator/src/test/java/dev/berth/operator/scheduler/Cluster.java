package dev.berth.operator.scheduler;

import static java.util.Objects.requireNonNullElse;

import dev.berth.api.GpuShare;
import dev.berth.api.PodRef;
import dev.berth.operator.placement.Allocation;
import dev.berth.operator.placement.ClusterSnapshot;
import dev.berth.operator.placement.Gpu;
import dev.berth.operator.placement.GpuRequirement;
import dev.berth.operator.placement.NamespaceQuota;
import dev.berth.operator.placement.NodeState;
import dev.berth.operator.placement.PendingGang;
import dev.berth.operator.placement.PendingWorkload;
import dev.berth.operator.placement.PlacementPolicy;
import dev.berth.operator.placement.PreemptionRank;
import dev.berth.operator.placement.QueueOrder;
import dev.berth.operator.placement.filter.NodeFacts;
import dev.berth.operator.placement.filter.PodInfo;
import dev.berth.operator.placement.filter.PodNeeds;
import dev.berth.operator.placement.filter.PodTerm;
import dev.berth.operator.placement.filter.Resources;
import dev.berth.operator.placement.share.QueueConfig;
import dev.berth.request.GpuModels;
import dev.berth.request.Sizes;
import dev.berth.request.Vram;
import java.time.Duration;
import java.time.Instant;
import java.util.ArrayList;
import java.util.Comparator;
import java.util.HashMap;
import java.util.HashSet;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import java.util.OptionalInt;
import java.util.OptionalLong;
import java.util.Set;
import java.util.TreeMap;
import java.util.UUID;
import java.util.function.Consumer;
import java.util.stream.Collectors;
import java.util.stream.IntStream;
import java.util.stream.Stream;

/** A cluster in which grants come true at once, for tests of the scheduler alone. */
final class Cluster {
    static final Duration BACKFILL_WINDOW = Duration.ofSeconds(30);

    /** A pod's wishes, with defaults that fit anywhere. */
    static final class Job {
        final String name;
        final int priority;
        GpuRequirement requirement;
        Instant queuedAt;
        long milliCpu;
        String namespace = "ns";
        String queue = QueueConfig.IMPLICIT;
        String gang;
        String topology;
        boolean extra;
        List<PodTerm> antiAffinity = List.of();
        Instant startedAt = Instant.EPOCH;
        int classPriority;
        boolean preemptsOtherNamespaces;
        boolean adopted;
        boolean preemptible = true;
        boolean mayPreempt = true;
        List<String> budgets = List.of();
        Allocation.State state;
        Verdict.Place place;
        Instant since = Instant.EPOCH;

        Job(String name, String vram, int priority) {
            this.name = name;
            this.priority = priority;
            this.requirement = new GpuRequirement(
                    vram.equals("whole") ? new Vram.WholeGpu() : Vram.parse(vram),
                    1,
                    vram.equals("whole"),
                    GpuModels.ANY);
        }

        Job with(Consumer<Job> change) {
            change.accept(this);
            return this;
        }

        Job gpus(int count) {
            requirement = new GpuRequirement(requirement.vram(), count, requirement.exclusive(), requirement.models());
            return this;
        }

        QueueOrder order() {
            return new QueueOrder(priority, extra, queuedAt, name);
        }

        PodRef ref() {
            return new PodRef(namespace, name, name, null);
        }

        PreemptionRank rank() {
            return new PreemptionRank(
                    namespace,
                    priority,
                    classPriority,
                    preemptsOtherNamespaces,
                    adopted,
                    queue,
                    preemptible && !adopted);
        }

        PodInfo info() {
            return new PodInfo(
                    namespace,
                    Map.of(),
                    new Resources(Map.of("cpu", milliCpu)),
                    List.of(),
                    antiAffinity,
                    List.of(),
                    List.of(),
                    new PodInfo.Importance(0, startedAt.getEpochSecond()));
        }

        /** The key of the workload that it waits in. */
        String key() {
            return gang == null || extra ? name : gang;
        }

        PendingWorkload pending() {
            PendingWorkload pod = new PendingWorkload(
                    name,
                    ref(),
                    order(),
                    rank(),
                    requirement,
                    PodNeeds.of(info()),
                    mayPreempt,
                    preemptible,
                    true,
                    Map.of(),
                    Optional.empty());
            return extra ? pod.asExtra() : pod;
        }

        long on(Gpu gpu) {
            return place.gpus().stream()
                    .filter(share -> share.uuid().equals(gpu.uuid()))
                    .mapToLong(GpuShare::vramMiB)
                    .sum();
        }
    }

    static final long MILLI_CPU = 8000;

    final Map<String, List<Gpu>> nodes = new TreeMap<>();
    final Map<String, Job> jobs = new LinkedHashMap<>();
    final Map<String, Integer> disruptionsAllowed = new HashMap<>();
    final Map<String, Map<String, String>> labels = new HashMap<>();
    List<QueueConfig> queues = List.of();
    private List<QueueConfig> queuesInForce = List.of();
    Instant now = Instant.EPOCH;
    int maxPods = 32;
    PlacementPolicy placement = PlacementPolicy.FRAGMENTATION_AWARE;
    OptionalLong quota = OptionalLong.empty();
    private final Set<String> queued = new HashSet<>();
    Scheduler scheduler;
    /** The jobs that were nominated before the last cycle. */
    Set<String> nominated = Set.of();

    /** Adds a node with GPUs of so many usable GiB, whose model is "G" and that number. */
    Cluster node(String name, int... gibs) {
        nodes.put(
                name,
                IntStream.range(0, gibs.length)
                        .mapToObj(i -> new Gpu(
                                i,
                                name + "/" + i,
                                "NVIDIA G" + gibs[i],
                                gibs[i] * 1024L,
                                0,
                                "",
                                false,
                                Optional.empty(),
                                List.of()))
                        .toList());
        return this;
    }

    Job add(String name, String vram, int priority) {
        Job job = new Job(name, vram, priority);
        now = now.plusMillis(1);
        job.queuedAt = now;
        jobs.put(name, job);
        return job;
    }

    /** Adds a job that is already running on these GPUs, such as "a/0". */
    Job run(String name, String vram, int priority, String... gpus) {
        Job job = add(name, vram, priority).gpus(gpus.length);
        job.place = new Verdict.Place(
                gpus[0].split("/")[0],
                Stream.of(gpus)
                        .map(gpu -> new GpuShare(gpu, Sizes.parseMiB(vram)))
                        .toList());
        return job;
    }

    List<Job> on(String node) {
        return jobs.values().stream()
                .filter(job -> job.place != null && job.place.node().equals(node))
                .toList();
    }

    /** Tells the scheduler what has changed, and runs a cycle. The verdicts are in the order in which jobs are served. */
    Map<String, Verdict> plan() {
        if (scheduler == null) {
            scheduler = new Scheduler(
                    new SchedulingStrategy(placement, BACKFILL_WINDOW),
                    () -> UUID.randomUUID().toString());
        }
        sync();
        nominated = Set.copyOf(scheduler.nominees().keySet());
        Map<String, Verdict> placed = new HashMap<>();
        int cycles = 0;
        do {
            if (++cycles > 50) {
                throw new AssertionError("The scheduler spins, with the nominees "
                        + scheduler.nominees().keySet());
            }
            scheduler
                    .schedule(now)
                    .forEach(each -> placed.put(each.workload().key(), new Verdict.Place(each.node(), each.gpus())));
        } while (scheduler.hasWork(now));
        while (scheduler.reasons().hasWork()) {
            scheduler.reasons().explainSome();
        }
        Map<String, Verdict> verdicts = new LinkedHashMap<>();
        jobs.values().stream()
                .filter(job -> job.place == null)
                .sorted(Comparator.comparingInt((Job job) -> -job.priority)
                        .thenComparing(job -> !nominated.contains(job.name))
                        .thenComparing(Job::order))
                .forEach(job -> verdicts.put(
                        job.name, placed.containsKey(job.name) ? placed.get(job.name) : waiting(job.key())));
        return verdicts;
    }

    private Verdict waiting(String name) {
        Nominee nominee = scheduler.nominees().get(name);
        return nominee == null
                ? new Verdict.Parked(scheduler.whyWaiting(name).orElseThrow())
                : new Verdict.MakeRoom(
                        nominee.places().getFirst().node(),
                        nominee.places().getFirst().gpus(),
                        nominee.victims().stream()
                                .map(victim -> victim.pod().name())
                                .toList());
    }

    private void sync() {
        ClusterSnapshot snapshot = scheduler.snapshot();
        if (!queues.equals(queuesInForce)) {
            scheduler.putQueues(queues);
            queuesInForce = queues;
        }
        nodes.keySet().stream()
                .filter(name -> snapshot.node(name).isEmpty())
                .forEach(name -> snapshot.putNode(name, Optional.of(facts(name))));
        if (!snapshot.namespace("ns").quotaMiB().equals(quota)) {
            snapshot.putNamespace("ns", Optional.of(new NamespaceQuota(Map.of(), quota)));
        }
        disruptionsAllowed.forEach((budget, allowed) -> snapshot.putBudget(budget, OptionalInt.of(allowed)));
        nodes.forEach((name, gpus) -> snapshot.putGpuNode(new NodeState(
                facts(name),
                gpus,
                on(name).stream().map(Cluster::allocation).toList(),
                maxPods,
                Optional.empty(),
                false)));
        Map<String, List<Job>> waiting = jobs.values().stream()
                .filter(job -> job.place == null)
                .collect(Collectors.groupingBy(Job::key, LinkedHashMap::new, Collectors.toList()));
        queued.stream().filter(key -> !waiting.containsKey(key)).forEach(scheduler::remove);
        waiting.forEach((key, members) -> {
            queued.add(key);
            members.forEach(job -> job.since = now);
            Job first = members.getFirst();
            scheduler.enqueue(
                    key.equals(first.gang)
                            ? PendingWorkload.ofGang(
                                    new QueueOrder(first.priority, first.queuedAt, key),
                                    first.rank(),
                                    new PendingGang(
                                            members.stream().map(Job::pending).toList(),
                                            Optional.ofNullable(first.topology),
                                            Set.of()))
                            : first.pending());
        });
    }

    private NodeFacts facts(String node) {
        return new NodeFacts(
                node, labels.getOrDefault(node, Map.of()), List.of(), new Resources(Map.of("cpu", MILLI_CPU)));
    }

    /** Adds a gang whose pods each take a whole GPU. They are named after it, with a number. */
    List<Job> gang(String name, int size, int priority) {
        return IntStream.range(0, size)
                .mapToObj(i -> add(name + i, "whole", priority).with(job -> job.gang = name))
                .toList();
    }

    /** Starts what fits and evicts the victims, until nothing changes. Returns the victims, who are queued again. */
    List<String> settle() {
        List<String> evicted = new ArrayList<>();
        for (int round = 0; round < 100; round++) {
            boolean started = !step().isEmpty();
            List<String> victims = scheduler.nominees().values().stream()
                    .flatMap(nominee -> nominee.victims().stream())
                    .map(victim -> victim.pod().name())
                    .sorted()
                    .toList();
            victims.forEach(name -> jobs.get(name).place = null);
            evicted.addAll(victims);
            if (!started && victims.isEmpty()) {
                return evicted;
            }
        }
        throw new AssertionError("Evictions do not stop: " + evicted);
    }

    List<String> running() {
        return jobs.values().stream()
                .filter(job -> job.place != null)
                .map(job -> job.name)
                .toList();
    }

    /** Plans, and starts what the plan places. Returns their names, in order. */
    List<String> step() {
        List<String> started = new ArrayList<>();
        plan().forEach((name, verdict) -> {
            if (verdict instanceof Verdict.Place place) {
                jobs.get(name).place = place;
                jobs.get(name).startedAt = now;
                started.add(name);
            }
        });
        return started;
    }

    private static Allocation allocation(Job job) {
        Map<String, Long> booked =
                job.place.gpus().stream().collect(Collectors.toMap(GpuShare::uuid, GpuShare::vramMiB));
        Allocation.State state =
                requireNonNullElse(job.state, job.preemptible ? Allocation.State.PREEMPTIBLE : Allocation.State.FIXED);
        return new Allocation(
                "grant-of-" + job.name,
                job.ref(),
                job.order(),
                job.rank(),
                booked,
                booked.values().stream().mapToLong(Long::longValue).sum(),
                job.requirement.exclusive(),
                state,
                job.budgets,
                job.since,
                Optional.of(
                        new Allocation.Occupant(job.requirement, job.info(), false, Optional.ofNullable(job.gang))));
    }
}
