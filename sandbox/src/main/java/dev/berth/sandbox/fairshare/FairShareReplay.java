package dev.berth.sandbox.fairshare;

import static java.util.Objects.requireNonNull;
import static java.util.Objects.requireNonNullElse;

import dev.berth.operator.placement.share.MicroGpus;
import dev.berth.operator.placement.share.QueueConfig;
import dev.berth.sandbox.SandboxException;
import java.time.Duration;
import java.time.Instant;
import java.util.ArrayDeque;
import java.util.Comparator;
import java.util.Deque;
import java.util.HashMap;
import java.util.List;
import java.util.LongSummaryStatistics;
import java.util.Map;
import java.util.NavigableSet;
import java.util.Optional;
import java.util.PriorityQueue;
import java.util.Queue;
import java.util.TreeMap;
import java.util.TreeSet;

/** Plays jobs in virtual time, and adds up how long each tenant's jobs wait. */
final class FairShareReplay {
    /** What a victim loses each time. It holds its GPUs for that much longer, and that counts as waiting too. */
    static final long PREEMPTION_SECONDS = 60;

    private static final Duration BACKFILL_WINDOW = Duration.ofSeconds(30);

    record Tenant(String name, long meanWaitSeconds, long aloneMeanWaitSeconds) {}

    record Result(long meanWaitSeconds, long preemptions, List<Tenant> tenants) {}

    private record Run(long end, TraceJob job) {}

    private final WholeGpuCluster cluster;
    private final Map<TraceJob, Run> runs = new HashMap<>();
    private final NavigableSet<Run> byEnd =
            new TreeSet<>(Comparator.comparingLong(Run::end).thenComparing(run -> run.job.name()));
    private final Map<TraceJob, Long> secondsLeft = new HashMap<>();
    private final Map<String, LongSummaryStatistics> waits = new TreeMap<>();
    private long preemptions;

    private FairShareReplay(Map<String, Integer> guarantees) {
        int gpus = guarantees.values().stream().mapToInt(Integer::intValue).sum();
        cluster = new WholeGpuCluster(
                Math.ceilDiv(gpus, WholeGpuCluster.GPUS_PER_NODE),
                guarantees.entrySet().stream()
                        .map(each -> QueueConfig.of(
                                each.getKey(),
                                new QueueConfig.Bounds(Optional.of(MicroGpus.of(each.getValue())), Optional.empty())))
                        .toList(),
                BACKFILL_WINDOW);
    }

    /** The jobs are in their order of arrival, and each fits in its tenant's guarantee. */
    static Result of(List<TraceJob> jobs, Map<String, Integer> guarantees) {
        FairShareReplay replay = new FairShareReplay(guarantees);
        replay.play(new ArrayDeque<>(jobs));
        LongSummaryStatistics all = new LongSummaryStatistics();
        replay.waits.values().forEach(all::combine);
        if (all.getCount() < jobs.size()) {
            throw new SandboxException((jobs.size() - all.getCount()) + " jobs never ran to their end");
        }
        List<Tenant> tenants = replay.waits.entrySet().stream()
                .map(each -> new Tenant(
                        each.getKey(),
                        Math.round(each.getValue().getAverage()),
                        aloneMeanWait(
                                jobs.stream()
                                        .filter(job -> job.tenant().equals(each.getKey()))
                                        .toList(),
                                requireNonNull(guarantees.get(each.getKey())))))
                .toList();
        return new Result(Math.round(all.getAverage()), replay.preemptions, tenants);
    }

    /** First come, first served, on a count of GPUs that ignores placement. */
    private static long aloneMeanWait(List<TraceJob> jobs, int gpus) {
        Queue<Run> running = new PriorityQueue<>(Comparator.comparingLong(Run::end));
        long now = 0;
        long waited = 0;
        int free = gpus;
        for (TraceJob job : jobs) {
            now = Math.max(now, job.arrival());
            while (free < job.gpus()) {
                Run ended = running.remove();
                now = Math.max(now, ended.end);
                free += ended.job.gpus();
            }
            free -= job.gpus();
            running.add(new Run(now + job.duration(), job));
            waited += now - job.arrival();
        }
        return Math.round((double) waited / jobs.size());
    }

    private void play(Deque<TraceJob> arrivals) {
        while (!arrivals.isEmpty() || !byEnd.isEmpty()) {
            long now = Math.min(
                    Math.min(
                            arrivals.isEmpty()
                                    ? Long.MAX_VALUE
                                    : arrivals.getFirst().arrival(),
                            byEnd.isEmpty() ? Long.MAX_VALUE : byEnd.first().end),
                    cluster.nextDue()
                            .map(due -> Math.ceilDiv(due.toEpochMilli(), 1000))
                            .orElse(Long.MAX_VALUE));
            while (!byEnd.isEmpty() && byEnd.first().end <= now) {
                TraceJob job = byEnd.removeFirst().job;
                runs.remove(job);
                cluster.end(job);
                waits.computeIfAbsent(job.tenant(), _ -> new LongSummaryStatistics())
                        .accept(now - job.arrival() - job.duration());
            }
            while (!arrivals.isEmpty() && arrivals.getFirst().arrival() <= now) {
                cluster.submit(arrivals.removeFirst());
            }
            while (cluster.hasWork(Instant.ofEpochSecond(now))) {
                apply(cluster.schedule(Instant.ofEpochSecond(now)), now);
            }
        }
    }

    private void apply(WholeGpuCluster.Changes changes, long now) {
        for (TraceJob job : changes.started()) {
            Run run = new Run(now + requireNonNullElse(secondsLeft.remove(job), job.duration()), job);
            runs.put(job, run);
            byEnd.add(run);
        }
        for (TraceJob job : changes.evicted()) {
            Run run = requireNonNull(runs.remove(job));
            byEnd.remove(run);
            secondsLeft.put(job, run.end - now + PREEMPTION_SECONDS);
            preemptions++;
        }
    }
}
