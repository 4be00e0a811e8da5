package dev.berth.sandbox.packing;

import static java.util.Objects.requireNonNull;

import dev.berth.operator.placement.NodeState;
import dev.berth.operator.placement.PendingWorkload;
import dev.berth.operator.placement.PlacementPolicy;
import dev.berth.operator.placement.QueueOrder;
import dev.berth.operator.scheduler.Nominee;
import dev.berth.sandbox.bench.Timings;
import java.time.Duration;
import java.time.Instant;
import java.util.ArrayDeque;
import java.util.ArrayList;
import java.util.Comparator;
import java.util.Deque;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Map;
import java.util.stream.Collectors;

/** Plays a trace in time. A victim leaves at once, and later goes on from where it stopped. */
final class TraceReplay {
    /** Minutes that pods spent queued, after preemptions too. */
    record Waits(int pods, double meanMinutes, double p99Minutes, double waitedPercent) {}

    /**
     * The outcome.
     *
     * @param gpuHours for which a GPU held at least one pod
     * @param neverFit pods that no node could hold
     */
    record Result(Waits latencySensitive, Waits others, int preemptions, long gpuHours, int neverFit) {}

    private static final class Job {
        private final Trace.Run run;
        private final PendingWorkload waiter;
        private long secondsLeft;
        private long waited;

        Job(Trace.Run run, int number) {
            this.run = run;
            QueueOrder rank = new QueueOrder(
                    run.latencySensitive() ? 1 : 0, Instant.ofEpochSecond(run.created(), number), "pod-" + number);
            this.waiter = run.task().waiter(rank, true);
            this.secondsLeft = run.length();
        }
    }

    private final TraceCluster floor;
    private final Map<String, Job> queued = new LinkedHashMap<>();
    private final Map<String, Job> running = new LinkedHashMap<>();
    private final List<Job> finished = new ArrayList<>();
    private long now;
    private long gpuSeconds;
    private int preemptions;

    private TraceReplay(List<NodeState> hosts) {
        floor = new TraceCluster(hosts, PlacementPolicy.FRAGMENTATION_AWARE, Duration.ofSeconds(30));
    }

    static Result of(List<NodeState> hosts, List<Trace.Run> runs) {
        return new TraceReplay(hosts).play(runs);
    }

    private Result play(List<Trace.Run> runs) {
        Deque<Trace.Run> coming = runs.stream()
                .sorted(Comparator.comparingLong(Trace.Run::created))
                .collect(Collectors.toCollection(ArrayDeque::new));
        while (!coming.isEmpty() || !running.isEmpty()) {
            long untilArrival =
                    coming.isEmpty() ? Long.MAX_VALUE : coming.getFirst().created() - now;
            long untilTimer = floor.scheduler()
                    .nextDue()
                    .map(due -> Math.max(1, due.getEpochSecond() + 1 - now))
                    .orElse(Long.MAX_VALUE);
            pass(running.values().stream()
                    .mapToLong(job -> job.secondsLeft)
                    .reduce(Math.min(untilArrival, untilTimer), Math::min));
            while (!coming.isEmpty() && coming.getFirst().created() == now) {
                int number = runs.size() - coming.size();
                Job job = new Job(coming.removeFirst(), number);
                queued.put(job.waiter.pod().uid(), job);
                floor.scheduler().enqueue(job.waiter);
            }
            int before;
            do {
                before = preemptions;
                serve();
            } while (preemptions > before);
        }
        return new Result(waits(true), waits(false), preemptions, Math.round(gpuSeconds / 3600.0), queued.size());
    }

    private void pass(long seconds) {
        now += seconds;
        gpuSeconds += seconds * floor.gpusInUse();
        queued.values().forEach(job -> job.waited += seconds);
        running.forEach((id, job) -> {
            job.secondsLeft -= seconds;
            if (job.secondsLeft == 0) {
                floor.end(id);
                finished.add(job);
            }
        });
        running.values().removeIf(job -> job.secondsLeft == 0);
    }

    private void serve() {
        floor.schedule(Instant.ofEpochSecond(now))
                .forEach(placed -> move(placed.workload().key(), queued, running));
        for (Nominee nominee : List.copyOf(floor.scheduler().nominees().values())) {
            for (Nominee.Victim victim : nominee.victims()) {
                floor.end(victim.pod().uid());
                floor.scheduler().enqueue(move(victim.pod().uid(), running, queued).waiter);
                preemptions++;
            }
        }
    }

    private static Job move(String id, Map<String, Job> from, Map<String, Job> to) {
        Job job = requireNonNull(from.remove(id));
        to.put(id, job);
        return job;
    }

    private Waits waits(boolean latencySensitive) {
        List<Double> minutes = finished.stream()
                .filter(job -> job.run.latencySensitive() == latencySensitive)
                .map(job -> job.waited / 60.0)
                .sorted()
                .toList();
        return minutes.isEmpty()
                ? new Waits(0, 0, 0, 0)
                : new Waits(
                        minutes.size(),
                        Timings.tenths(minutes.stream()
                                .mapToDouble(each -> each)
                                .average()
                                .orElseThrow()),
                        Timings.percentile(minutes, 99),
                        Timings.tenths(100.0
                                * minutes.stream().filter(each -> each > 0).count()
                                / minutes.size()));
    }
}
