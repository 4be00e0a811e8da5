package dev.berth.sandbox.packing;

import dev.berth.api.GpuShare;
import dev.berth.operator.placement.NodeState;
import dev.berth.operator.placement.PendingWorkload;
import dev.berth.operator.placement.PlacementPolicy;
import dev.berth.operator.placement.QueueOrder;
import java.time.Duration;
import java.time.Instant;
import java.util.ArrayList;
import java.util.Collections;
import java.util.List;
import java.util.Random;

/** The experiment of Weng et al. (ATC 2023): pods arrive in random order until they ask for 130% of the GPUs, and none leaves. */
final class PackingExperiment {
    private static final double OVERLOAD = 1.3;

    private PackingExperiment() {}

    /** The share of all GPU capacity that ends up allocated. */
    static double allocated(List<NodeState> hosts, List<Trace.Task> trace, PlacementPolicy placement, long seed) {
        Random random = new Random(seed);
        List<Trace.Task> arrivals = new ArrayList<>(trace);
        Collections.shuffle(arrivals, random);
        int capacity = Trace.gpusOf(hosts);
        TraceCluster floor = new TraceCluster(hosts, placement, Duration.ofDays(1));
        long grantedMiB = 0;
        double asked = 0;
        for (int next = 0; asked < OVERLOAD * capacity; next++) {
            Trace.Task task = next < arrivals.size() ? arrivals.get(next) : trace.get(random.nextInt(trace.size()));
            PendingWorkload workload =
                    task.waiter(new QueueOrder(0, Instant.EPOCH.plusNanos(next), "pod-" + next), false);
            floor.scheduler().enqueue(workload);
            grantedMiB += floor.schedule(Instant.EPOCH).stream()
                    .flatMap(placed -> placed.gpus().stream())
                    .mapToLong(GpuShare::vramMiB)
                    .sum();
            // No pod ever leaves, so one that does not fit now never will.
            floor.scheduler().remove(workload.key());
            asked += task.gpus();
        }
        return (double) grantedMiB / Trace.GPU_MIB / capacity;
    }
}
