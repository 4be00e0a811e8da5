package dev.berth.sandbox.packing;

import dev.berth.api.GpuShare;
import dev.berth.operator.fit.Resident;
import dev.berth.operator.planning.Ask;
import dev.berth.operator.planning.Holder;
import dev.berth.operator.planning.Host;
import dev.berth.operator.planning.Snapshot;
import dev.berth.operator.planning.Verdict;
import dev.berth.operator.planning.Waiter;
import java.time.Instant;
import java.util.ArrayList;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Map;
import java.util.stream.Collectors;

/** A cluster with no control plane, in which a plan's placements come true at once. */
final class Floor {
    private record Tenancy(Trace.Task task, Holder holder, String node) {}

    private final List<Host> hosts;
    private final Map<String, Tenancy> running = new LinkedHashMap<>();

    Floor(List<Host> hosts) {
        this.hosts = hosts;
    }

    void start(Trace.Task task, Waiter waiter, Verdict.Place place) {
        Map<String, Long> booked = place.gpus().stream().collect(Collectors.toMap(GpuShare::uuid, GpuShare::vramMiB));
        Holder holder = new Holder(
                waiter.pod().uid(),
                waiter.pod(),
                waiter.rank(),
                booked,
                booked.values().stream().mapToLong(Long::longValue).sum(),
                task.demand().exclusive(),
                Holder.Standing.PREEMPTIBLE,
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

    Snapshot snapshot(Instant now, List<Waiter> waiters) {
        Map<String, List<Tenancy>> byNode = running.values().stream().collect(Collectors.groupingBy(Tenancy::node));
        List<Host> filled = new ArrayList<>();
        List<Resident> residents = new ArrayList<>();
        for (Host host : hosts) {
            List<Tenancy> here = byNode.getOrDefault(host.node().name(), List.of());
            filled.add(new Host(
                    host.node(),
                    host.cards(),
                    here.stream().map(Tenancy::holder).toList(),
                    host.maxPodsPerGpu(),
                    host.unavailable()));
            here.forEach(
                    each -> residents.add(new Resident(each.holder.id(), host.node(), each.task.footprint(), false)));
        }
        return new Snapshot(
                now,
                filled,
                hosts.stream().map(Host::node).toList(),
                residents,
                Map.of(),
                Map.of(),
                running.values().stream()
                        .map(each -> Ask.of(each.task.demand(), each.task.requests()))
                        .toList(),
                waiters,
                true);
    }
}
