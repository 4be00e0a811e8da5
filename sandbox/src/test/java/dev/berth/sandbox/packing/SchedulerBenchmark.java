package dev.berth.sandbox.packing;

import dev.berth.operator.placement.NodeState;
import dev.berth.operator.placement.PlacementPolicy;
import dev.berth.operator.placement.QueueOrder;
import dev.berth.operator.scheduler.Scheduler;
import java.nio.file.Path;
import java.time.Duration;
import java.time.Instant;
import java.util.ArrayList;
import java.util.Collections;
import java.util.List;
import java.util.Random;
import java.util.concurrent.TimeUnit;
import org.openjdk.jmh.annotations.Benchmark;
import org.openjdk.jmh.annotations.BenchmarkMode;
import org.openjdk.jmh.annotations.Fork;
import org.openjdk.jmh.annotations.Level;
import org.openjdk.jmh.annotations.Measurement;
import org.openjdk.jmh.annotations.Mode;
import org.openjdk.jmh.annotations.OutputTimeUnit;
import org.openjdk.jmh.annotations.Param;
import org.openjdk.jmh.annotations.Scope;
import org.openjdk.jmh.annotations.Setup;
import org.openjdk.jmh.annotations.State;
import org.openjdk.jmh.annotations.Warmup;

/** One scheduling cycle on a trace's cluster, with the operator's collector and compiler. */
@BenchmarkMode(Mode.SampleTime)
@OutputTimeUnit(TimeUnit.MILLISECONDS)
@Warmup(iterations = 2, time = 2)
@Measurement(iterations = 5, time = 2)
@Fork(
        value = 1,
        jvmArgsAppend = {"-XX:+UseG1GC", "-XX:+UseCompactObjectHeaders", "-XX:TieredStopAtLevel=1"})
public class SchedulerBenchmark {
    private static final double FILLED = 0.6;

    /** A cluster that is 60% full with nobody waiting, or so full that this many of the trace's pods wait. */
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

        private final Random random = new Random(1);
        private final List<String> running = new ArrayList<>();
        private List<Trace.Task> tasks;
        private TraceCluster floor;
        private Instant now = Instant.EPOCH;
        private int arrived;
        private int ended;
        private int usual;

        @Setup
        public void fill() {
            tasks = Trace.tasks(Path.of(pods)).stream()
                    .filter(task -> task.gpus() > 0)
                    .toList();
            List<NodeState> hosts = Trace.hosts(Path.of(nodes), copies);
            floor = new TraceCluster(hosts, PlacementPolicy.FRAGMENTATION_AWARE, Duration.ofSeconds(30));
            for (double left = FILLED * Trace.gpusOf(hosts); left > 0 || waiting() < waiters; schedule()) {
                left -= enqueue().gpus();
            }
            usual = running.size();
        }

        /** Undoes the last call's effect on the cluster's load. Each call is 100 ms later, so reservations come and go. */
        @Setup(Level.Invocation)
        public void rebalance() {
            now = now.plusMillis(100);
            while (waiters == 0 ? running.size() > usual : waiting() > waiters) {
                endOne();
                schedule();
            }
            while (waiters == 0 ? running.size() < usual : waiting() < waiters) {
                enqueue();
                schedule();
            }
            schedule();
        }

        private int waiting() {
            return arrived - ended - running.size();
        }

        private Trace.Task enqueue() {
            Trace.Task task = tasks.get(random.nextInt(tasks.size()));
            arrived++;
            floor.scheduler().enqueue(task.waiter(new QueueOrder(0, now.plusNanos(arrived), "pod-" + arrived), true));
            return task;
        }

        private void endOne() {
            Collections.swap(running, random.nextInt(running.size()), running.size() - 1);
            floor.end(running.removeLast());
            ended++;
        }

        private List<Scheduler.Placed> schedule() {
            List<Scheduler.Placed> placed = floor.schedule(now);
            placed.forEach(each -> running.add(each.workload().key()));
            return placed;
        }
    }

    @Benchmark
    public List<Scheduler.Placed> arrival(Cluster cluster) {
        cluster.enqueue();
        return cluster.schedule();
    }

    @Benchmark
    public List<Scheduler.Placed> ending(Cluster cluster) {
        cluster.endOne();
        return cluster.schedule();
    }
}
