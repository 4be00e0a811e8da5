package dev.berth.sandbox.packing;

import static java.util.Objects.requireNonNull;

import dev.berth.operator.placement.Allocation;
import dev.berth.operator.placement.NodeState;
import dev.berth.operator.placement.PlacementPolicy;
import dev.berth.operator.scheduler.Scheduler;
import dev.berth.operator.scheduler.SchedulingStrategy;
import java.time.Duration;
import java.time.Instant;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import java.util.stream.Stream;

/** A cluster with no control plane, in which the scheduler's grants come true at once. */
final class TraceCluster {
    private final Scheduler scheduler;
    private final Map<String, NodeState> nodes = new HashMap<>();
    /** The node of each running workload, by its key. */
    private final Map<String, String> running = new HashMap<>();

    private long grants;

    TraceCluster(List<NodeState> empty, PlacementPolicy placement, Duration backfillWindow) {
        scheduler = new Scheduler(new SchedulingStrategy(placement, backfillWindow), () -> "grant-" + grants++);
        for (NodeState node : empty) {
            scheduler.snapshot().putNode(node.facts().name(), Optional.of(node.facts()));
            update(node, List.of());
        }
    }

    Scheduler scheduler() {
        return scheduler;
    }

    /** Runs one cycle, and starts what it places. */
    List<Scheduler.Placed> schedule(Instant now) {
        List<Scheduler.Placed> placed = scheduler.schedule(now);
        for (Scheduler.Placed each : placed) {
            NodeState node = requireNonNull(nodes.get(each.node()));
            Allocation allocation =
                    Allocation.of(each.grantId(), each.workload(), each.gpus(), Allocation.State.PREEMPTIBLE, now);
            running.put(each.workload().key(), each.node());
            nodes.put(
                    each.node(),
                    node.withAllocations(Stream.concat(node.allocations().stream(), Stream.of(allocation))
                            .toList()));
        }
        placed.stream()
                .map(Scheduler.Placed::node)
                .distinct()
                .forEach(name -> scheduler.snapshot().putGpuNode(requireNonNull(nodes.get(name))));
        return placed;
    }

    void end(String key) {
        NodeState node = requireNonNull(nodes.get(running.remove(key)));
        update(
                node,
                node.allocations().stream()
                        .filter(allocation -> !allocation.pod().uid().equals(key))
                        .toList());
    }

    long gpusInUse() {
        return nodes.values().stream()
                .flatMap(node -> node.allocations().stream())
                .flatMap(allocation -> allocation.booked().keySet().stream())
                .distinct()
                .count();
    }

    private void update(NodeState node, List<Allocation> allocations) {
        NodeState next = node.withAllocations(allocations);
        nodes.put(node.facts().name(), next);
        scheduler.snapshot().putGpuNode(next);
    }
}
