package dev.berth.sandbox.packing;

import dev.berth.operator.placement.NodeState;
import dev.berth.operator.placement.PendingWorkload;
import dev.berth.operator.placement.Placement;
import dev.berth.operator.placement.QueueOrder;
import dev.berth.operator.scheduler.Strategy;
import dev.berth.agent.phase.Verdict;
import dev.berth.api.GpuShare;
import java.time.Duration;
import java.time.Instant;
import java.util.ArrayList;
import java.util.Collections;
import java.util.List;
import java.util.Random;
import java.util.stream.Stream;

/** The experiment of Weng et al. (ATC 2023): pods arrive in random order until they ask for 130% of the GPUs, and none leaves. */
final class Inflation {
    private static final double OVERLOAD = 1.3;

    private Inflation() {}

    /** The share of all GPU capacity that ends up allocated. */
    static double allocated(List<NodeState> hosts, List<Trace.Task> trace, Placement placement, long seed) {
        Random random = new Random(seed);
        List<Trace.Task> arrivals = new ArrayList<>(trace);
        Collections.shuffle(arrivals, random);
        int capacity = Trace.cardsOf(hosts);
        List<PendingWorkload> waiters = new ArrayList<>();
        for (double asked = 0; asked < OVERLOAD * capacity; ) {
            int next = waiters.size();
            Trace.Task task = next < arrivals.size() ? arrivals.get(next) : trace.get(random.nextInt(trace.size()));
            waiters.add(task.waiter(new QueueOrder(0, Instant.EPOCH.plusNanos(next), "pod-" + next), false));
            asked += task.cards();
        }
        // The planner serves its queue in order and looks at nobody behind, so one plan is one arrival after another.
        Snapshot empty = new Floor(hosts).snapshot(Instant.EPOCH, waiters);
        long grantedMiB = new Planner(new Strategy(placement, Duration.ofDays(1)))
                .plan(empty).verdicts().values().stream()
                        .flatMap(verdict ->
                                verdict instanceof Verdict.Place place ? place.gpus().stream() : Stream.empty())
                        .mapToLong(GpuShare::vramMiB)
                        .sum();
        return (double) grantedMiB / Trace.CARD_MIB / capacity;
    }
}
