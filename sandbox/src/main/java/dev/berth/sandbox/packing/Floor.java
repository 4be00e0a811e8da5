package dev.berth.sandbox.packing;

import dev.berth.operator.placement.Allocation;
import dev.berth.operator.placement.filter.AssignedPod;
import dev.berth.operator.placement.NodeState;
import dev.berth.operator.placement.PendingWorkload;
import dev.berth.operator.placement.RequestShape;
import dev.berth.agent.phase.Verdict;
import dev.berth.api.GpuShare;
import java.time.Instant;
import java.util.ArrayList;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Map;
import java.util.stream.Collectors;

/** A cluster with no control plane, in which a plan's placements come true at once. */
final class Floor {
    private record Tenancy(Trace.Task task, Allocation holder, String node) {}

    private final List<NodeState> hosts;
    private final Map<String, Tenancy> running = new LinkedHashMap<>();

    Floor(List<NodeState> hosts) {
        this.hosts = hosts;
    }

    void start(Trace.Task task, PendingWorkload waiter, Verdict.Place place) {
        Map<String, Long> booked = place.gpus().stream().collect(Collectors.toMap(GpuShare::uuid, GpuShare::vramMiB));
        Allocation holder = new Allocation(
                waiter.pod().uid(),
                waiter.pod(),
                waiter.rank(),
                booked,
                booked.values().stream().mapToLong(Long::longValue).sum(),
                task.demand().exclusive(),
                Allocation.State.PREEMPTIBLE,
                List.of());
        running.put(holder.id(), new Tenancy(task, holder, place.node()));
    }

    void end(String id) {
        running.remove(id);
    }

    long cardsInUse() {
        return running.values().stream()
                .flatMap(each -> each.holder.booked().keySet().stream())
                .distinct()
                .count();
    }

    Snapshot snapshot(Instant now, List<PendingWorkload> waiters) {
        Map<String, List<Tenancy>> byNode = running.values().stream().collect(Collectors.groupingBy(Tenancy::node));
        List<NodeState> filled = new ArrayList<>();
        List<AssignedPod> residents = new ArrayList<>();
        for (NodeState host : hosts) {
            List<Tenancy> here = byNode.getOrDefault(host.node().name(), List.of());
            filled.add(new NodeState(
                    host.node(),
                    host.cards(),
                    here.stream().map(Tenancy::holder).toList(),
                    host.maxPodsPerGpu(),
                    host.unavailable()));
            here.forEach(
                    each -> residents.add(new AssignedPod(each.holder.id(), host.node(), each.task.footprint(), false)));
        }
        return new Snapshot(
                now,
                filled,
                hosts.stream().map(NodeState::node).toList(),
                residents,
                Map.of(),
                Map.of(),
                running.values().stream()
                        .map(each -> RequestShape.of(each.task.demand(), each.task.requests()))
                        .toList(),
                waiters,
                true);
    }
}
