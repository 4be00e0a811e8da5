package dev.berth.sandbox.packing;

import dev.berth.operator.placement.NodeState;
import dev.berth.operator.placement.PendingWorkload;
import dev.berth.operator.placement.Placement;
import dev.berth.agent.power.Plan;
import dev.berth.operator.placement.QueueOrder;
import dev.berth.operator.placement.filter.Resources;
import dev.berth.operator.scheduler.Strategy;
import dev.berth.agent.phase.Verdict;
import java.nio.file.Path;
import java.time.Duration;
import java.time.Instant;
import java.util.List;
import java.util.Map;
import java.util.Random;
import java.util.concurrent.TimeUnit;
import java.util.stream.Stream;
import org.openjdk.jmh.annotations.Benchmark;
import org.openjdk.jmh.annotations.BenchmarkMode;
import org.openjdk.jmh.annotations.Fork;
import org.openjdk.jmh.annotations.Level;
import org.openjdk.jmh.annotations.Measurement;
import org.openjdk.jmh.annotations.Mode;
import org.openjdk.jmh.annotations.OperationsPerInvocation;
import org.openjdk.jmh.annotations.OutputTimeUnit;
import org.openjdk.jmh.annotations.Param;
import org.openjdk.jmh.annotations.Scope;
import org.openjdk.jmh.annotations.Setup;
import org.openjdk.jmh.annotations.State;
import org.openjdk.jmh.annotations.Warmup;

/** The planner on a trace's cluster, with the operator's collector and compiler. */
@BenchmarkMode(Mode.AverageTime)
@OutputTimeUnit(TimeUnit.MILLISECONDS)
@Warmup(iterations = 2, time = 2)
@Measurement(iterations = 5, time = 2)
@Fork(
        value = 1,
        jvmArgsAppend = {"-XX:+UseSerialGC", "-XX:+UseCompactObjectHeaders", "-XX:TieredStopAtLevel=1"})
public class PlannerBenchmark {
    private static final int ARRIVALS = 200;
    private static final double FILLED = 0.6;

    /** A cluster that is 60% full. */
    @State(Scope.Benchmark)
    public static class Cluster {
        @Param("")
        public String pods;

        @Param("")
        public String nodes;

        @Param({"1", "10"})
        public int copies;

        @Param({"0", "10000"})
        public int waiters;

        private final Planner planner =
                new Planner(new Strategy(Placement.FRAGMENTATION_AWARE, Duration.ofSeconds(30)));
        private final Random random = new Random(1);
        private List<Trace.Task> tasks;
        private Snapshot snapshot;
        private int made;

        @Setup
        public void fill() {
            tasks = Trace.tasks(Path.of(pods)).stream()
                    .filter(task -> task.cards() > 0)
                    .toList();
            List<NodeState> hosts = Trace.hosts(Path.of(nodes), copies);
            Floor floor = new Floor(hosts);
            Plan plan = planner.plan(floor.snapshot(Instant.EPOCH, List.of()));
            for (double left = FILLED * Trace.cardsOf(hosts); left > 0; ) {
                Trace.Task task = draw();
                PendingWorkload waiter = waiter(task);
                plan.admit(waiter).ifPresent(place -> floor.start(task, waiter, place));
                left -= task.cards();
            }
            Resources tooMuch = new Resources(Map.of(
                    "cpu",
                    hosts.stream()
                            .mapToLong(host -> host.node().allocatable().amount("cpu"))
                            .max()
                            .orElseThrow()));
            List<PendingWorkload> queue = Stream.generate(this::draw)
                    .limit(waiters)
                    .map(task ->
                            waiter(new Trace.Task(task.demand(), task.requests().plus(tooMuch))))
                    .toList();
            snapshot = floor.snapshot(Instant.EPOCH.plusSeconds(3600), queue);
        }

        private Trace.Task draw() {
            return tasks.get(random.nextInt(tasks.size()));
        }

        private PendingWorkload waiter(Trace.Task task) {
            made++;
            return task.waiter(new QueueOrder(0, Instant.EPOCH.plusNanos(made), "pod-" + made), true);
        }
    }

    /** A plan that has just been made, and pods that it has not seen. */
    @State(Scope.Thread)
    public static class Fresh {
        private Plan plan;
        private List<PendingWorkload> arrivals;

        @Setup(Level.Invocation)
        public void make(Cluster cluster) {
            plan = cluster.planner.plan(cluster.snapshot);
            arrivals = Stream.generate(cluster::draw)
                    .limit(ARRIVALS)
                    .map(cluster::waiter)
                    .toList();
        }
    }

    @Benchmark
    @OperationsPerInvocation(ARRIVALS)
    public List<Verdict.Place> arrival(Fresh fresh) {
        List<Verdict.Place> places = fresh.arrivals.stream()
                .flatMap(waiter -> fresh.plan.admit(waiter).stream())
                .toList();
        // The trace has a few pods that only its very largest nodes can hold.
        if (places.size() < 0.95 * ARRIVALS) {
            throw new IllegalStateException("only " + places.size() + " arrivals were placed");
        }
        return places;
    }

    @Benchmark
    public Plan wholePlan(Cluster cluster) {
        return cluster.planner.plan(cluster.snapshot);
    }
}
