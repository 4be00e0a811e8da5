package dev.berth.operator.planning;

import dev.berth.api.GpuShare;
import dev.berth.operator.fit.Occupancy;
import dev.berth.operator.fit.Resident;
import java.util.HashMap;
import java.util.HashSet;
import java.util.List;
import java.util.Map;
import java.util.Set;
import java.util.stream.Collectors;
import java.util.stream.IntStream;

/**
 * The working copy of the cluster in which a plan is made. It has two views. "Now" leaves out the room that is only
 * promised, and "later" leaves out the holders that are going. A waiter starts at once only if it fits both.
 */
final class Board {
    private final Snapshot snapshot;
    private final List<HostState> hosts;
    private final Occupancy occupancy;
    private final Prospects prospects;
    private final Prospects.Known[] rooms;
    private final Set<String> promised = new HashSet<>();
    private final Set<String> going = new HashSet<>();
    private final Map<String, Long> grantedByNamespace = new HashMap<>();
    private final Map<String, Integer> disruptionsLeft;
    private int lowestPriority = Integer.MAX_VALUE;

    Board(Snapshot snapshot, Prospects prospects) {
        this.prospects = prospects;
        this.snapshot = snapshot;
        this.hosts = IntStream.range(0, snapshot.hosts().size())
                .mapToObj(i -> new HostState(i, snapshot.hosts().get(i)))
                .toList();
        this.occupancy = new Occupancy(
                snapshot.nodes(),
                snapshot.residents(),
                namespace -> snapshot.tenant(namespace).labels());
        this.disruptionsLeft = new HashMap<>(snapshot.disruptionsAllowed());
        hosts.forEach(host -> host.holders().forEach(this::count));
        this.rooms = hosts.stream().map(this::measure).toArray(Prospects.Known[]::new);
    }

    List<HostState> hosts() {
        return hosts;
    }

    /** What the host at this index will have free later. */
    Prospects.Known roomAt(int index) {
        return rooms[index];
    }

    Occupancy occupancy() {
        return occupancy;
    }

    boolean absentNow(String id) {
        return promised.contains(id);
    }

    boolean absentLater(String id) {
        return going.contains(id);
    }

    /** Of all holders. */
    int lowestPriority() {
        return lowestPriority;
    }

    long quotaLeftMiB(String namespace) {
        return snapshot.tenant(namespace).quotaMiB().orElse(Long.MAX_VALUE)
                - grantedByNamespace.getOrDefault(namespace, 0L);
    }

    /** Whether all of these could be evicted together. The API server refuses a pod that two budgets select. */
    boolean mayEvict(List<Holder> victims) {
        Map<String, Integer> drawn = new HashMap<>();
        for (Holder victim : victims) {
            if (victim.standing() == Holder.Standing.PROTECTED
                    || victim.budgets().size() > 1) {
                return false;
            }
            victim.budgets().forEach(budget -> drawn.merge(budget, 1, Integer::sum));
        }
        return drawn.entrySet().stream()
                .allMatch(draw -> draw.getValue() <= disruptionsLeft.getOrDefault(draw.getKey(), 0));
    }

    void book(Waiter waiter, Spot spot, Holder.Standing standing) {
        Map<String, Long> booked = spot.gpus().stream().collect(Collectors.toMap(GpuShare::uuid, GpuShare::vramMiB));
        Holder holder = new Holder(
                waiter.pod().uid(),
                waiter.pod(),
                waiter.rank(),
                booked,
                spot.grantedMiB(),
                waiter.demand().exclusive(),
                standing,
                List.of());
        spot.host().add(holder);
        spot.host().reservations().forEach(reservation -> reservation.charge(waiter, spot.gpus()));
        occupancy.add(
                new Resident(holder.id(), spot.host().node(), waiter.needs().footprint(), false));
        count(holder);
        for (Holder victim : spot.victims()) {
            going.add(victim.id());
            victim.budgets().forEach(budget -> disruptionsLeft.merge(budget, -1, Integer::sum));
        }
        rooms[spot.host().index()] = measure(spot.host());
    }

    private Prospects.Known measure(HostState host) {
        return prospects.know(Room.of(host, occupancy.free(host.node(), this::absentLater), this::absentLater));
    }

    private void count(Holder holder) {
        lowestPriority = Math.min(lowestPriority, holder.rank().priority());
        grantedByNamespace.merge(holder.pod().namespace(), holder.grantedMiB(), Long::sum);
        if (holder.standing() == Holder.Standing.LEAVING) {
            going.add(holder.id());
            // A pod that is being drained or suspended is still ready, and its budget has not counted it yet.
            holder.budgets().forEach(budget -> disruptionsLeft.merge(budget, -1, Integer::sum));
        } else if (holder.standing() == Holder.Standing.PROMISED) {
            promised.add(holder.id());
        }
    }
}
