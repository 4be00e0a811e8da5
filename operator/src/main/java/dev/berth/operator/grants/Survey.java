package dev.berth.operator.grants;

import dev.berth.api.GpuWorkloadStatus;
import dev.berth.api.Names;
import dev.berth.api.PodRef;
import dev.berth.operator.fit.Resident;
import dev.berth.operator.planning.Ask;
import dev.berth.operator.planning.Demand;
import dev.berth.operator.planning.Holder;
import dev.berth.operator.planning.Host;
import dev.berth.operator.planning.Snapshot;
import dev.berth.operator.planning.Tenant;
import dev.berth.operator.planning.Verdict;
import dev.berth.operator.planning.WaitReason;
import dev.berth.operator.planning.Waiter;
import dev.berth.operator.state.BerthPod;
import dev.berth.operator.state.BudgetRecord;
import dev.berth.operator.state.ClusterState;
import dev.berth.operator.state.NamespaceRecord;
import dev.berth.operator.state.NodeRecord;
import dev.berth.operator.state.PodRecord;
import dev.berth.request.InvalidValueException;
import java.time.Instant;
import java.util.ArrayList;
import java.util.Collection;
import java.util.Comparator;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import java.util.OptionalLong;
import java.util.Set;
import java.util.stream.Collectors;
import java.util.stream.Stream;

/** Makes the planner's snapshot, and answers for the gated pods that cannot be planned yet. */
final class Survey {
    private final ClusterState state;
    private final Memory memory;
    private final Hosts reader;
    private final Instant now;
    private final Map<String, GpuWorkloadStatus.Displaced> displaced;
    private final Map<String, Verdict.Wait> held = new HashMap<>();
    private final Map<String, Tenant> tenants = new HashMap<>();
    private final Map<String, String> badQuotas = new HashMap<>();
    private final List<Ask> running = new ArrayList<>();
    private final Map<String, Resident> granted = new HashMap<>();
    private final Map<String, List<Holder>> departingByOwner = new HashMap<>();

    Survey(ClusterState state, Memory memory, Limits limits, Instant now) {
        this.state = state;
        this.memory = memory;
        this.reader = new Hosts(state, memory, limits, now);
        this.now = now;
        this.displaced = state.workloads().values().stream()
                .flatMap(workload -> Stream.ofNullable(workload.status().displaced()))
                .collect(Collectors.toMap(GpuWorkloadStatus.Displaced::podUid, victim -> victim, (one, _) -> one));
    }

    Snapshot take(Collection<NodeLedger> ledgers) {
        state.namespaces().forEach(this::readTenant);
        List<Host> hosts = new ArrayList<>();
        for (NodeLedger ledger : ledgers) {
            Host host = reader.of(ledger);
            hosts.add(host);
            noteHolders(host, ledger);
        }
        return new Snapshot(
                now,
                hosts,
                state.nodes().values().stream().map(NodeRecord::facts).toList(),
                residents(),
                tenants,
                state.budgets().stream()
                        .collect(Collectors.toMap(BudgetRecord::key, BudgetRecord::disruptionsAllowed, Math::min)),
                running,
                waiters(),
                ledgers.stream().allMatch(ledger -> !ledger.status().gpus().isEmpty() || ledger.isAgentSilent()));
    }

    /** Why, by UID, the gated pods that are not in the snapshot's queue wait. */
    Map<String, Verdict.Wait> held() {
        return held;
    }

    /** A gated pod that the snapshot lacks, unless something holds it back or it may be replacing a pod. */
    Optional<Waiter> arrival(PodRecord pod) {
        return obstacle(pod).isPresent()
                        || departingByOwner.containsKey(pod.ref().owner())
                        || !tenants.containsKey(pod.ref().namespace())
                ? Optional.empty()
                : Optional.of(waiter(pod, Optional.empty()));
    }

    private void readTenant(String name, NamespaceRecord namespace) {
        try {
            tenants.put(name, new Tenant(namespace.labels(), namespace.quotaMiB()));
        } catch (InvalidValueException e) {
            tenants.put(name, new Tenant(namespace.labels(), OptionalLong.empty()));
            badQuotas.put(name, e.getMessage() + ".");
        }
    }

    private void noteHolders(Host host, NodeLedger ledger) {
        for (Booking booking : ledger.bookings()) {
            state.pod(booking.grant().pod().uid())
                    .filter(_ -> booking.inForce())
                    .ifPresent(pod -> {
                        granted.put(
                                pod.ref().uid(),
                                new Resident(booking.grant().id(), host.node(), pod.footprint(), !pod.live()));
                        pod.berth()
                                .ifPresent(berth -> running.add(Ask.of(
                                        Demand.of(berth.request()),
                                        pod.footprint().requests())));
                    });
        }
        for (Holder holder : host.holders()) {
            // With no agent to confirm it, a pod that has gone from the API counts as gone after the release timeout:
            // one that was deleted by force may still run, but a dead node must not hold its replacements for ever.
            boolean departing = state.pod(holder.pod().uid())
                    .map(pod -> !pod.live() && !(pod.ended() && ledger.isAgentSilent()))
                    .orElse(!ledger.isAgentSilent() || holder.standing() == Holder.Standing.LEAVING);
            if (departing && holder.pod().owner() != null && mustBeGoneFirst(holder.pod())) {
                departingByOwner
                        .computeIfAbsent(holder.pod().owner(), _ -> new ArrayList<>())
                        .add(holder);
            }
        }
    }

    /** A victim's replacement reads its checkpoint, and a GpuWorkload never runs twice. Other pods may overlap, as ever. */
    private boolean mustBeGoneFirst(PodRef pod) {
        return state.workloads().containsKey(pod.owner())
                || displaced.containsKey(pod.uid())
                || state.pod(pod.uid()).flatMap(PodRecord::displacement).isPresent();
    }

    private List<Resident> residents() {
        List<Resident> residents = new ArrayList<>(granted.values());
        for (PodRecord pod : state.pods().values()) {
            if (!pod.ended() && !granted.containsKey(pod.ref().uid())) {
                pod.boundTo()
                        .map(state.nodes()::get)
                        .ifPresent(node -> residents.add(
                                new Resident(pod.ref().uid(), node.facts(), pod.footprint(), !pod.live())));
            }
        }
        return residents;
    }

    private List<Waiter> waiters() {
        List<Waiter> waiters = new ArrayList<>();
        // A departing pod is replaced by the pod that has inherited its age, or else by its controller's youngest.
        Set<String> agesLeft = departingByOwner.values().stream()
                .flatMap(List::stream)
                .flatMap(holder -> Stream.ofNullable(displaced.get(holder.pod().uid())))
                .map(GpuWorkloadStatus.Displaced::queuedAt)
                .collect(Collectors.toSet());
        List<PodRecord> gated = state.pods().values().stream()
                .filter(pod -> pod.gated() && pod.live())
                .sorted(Comparator.comparing((PodRecord pod) -> !agesLeft.isEmpty()
                                && agesLeft.contains(pod.berth()
                                        .orElseThrow()
                                        .rank()
                                        .queuedAt()
                                        .toString()))
                        .thenComparing(pod -> pod.berth().orElseThrow().createdAt())
                        .reversed()
                        .thenComparing(pod -> pod.berth().orElseThrow().rank()))
                .toList();
        for (PodRecord pod : gated) {
            obstacle(pod).ifPresentOrElse(wait -> held.put(pod.ref().uid(), wait), () -> enqueue(pod, waiters));
        }
        return waiters;
    }

    private Optional<Verdict.Wait> obstacle(PodRecord pod) {
        return Optional.ofNullable(granted.get(pod.ref().uid()))
                .map(resident -> new Verdict.Wait(
                        WaitReason.WaitingForAgent,
                        "Waits for the agent on " + resident.node().name() + " to confirm its grant."))
                .or(() -> pod.berth().orElseThrow().gates().stream()
                        .filter(gate -> !gate.equals(Names.SCHEDULING_GATE))
                        .findFirst()
                        .map(gate -> new Verdict.Wait(
                                WaitReason.OtherGate,
                                "Nothing is booked until the scheduling gate " + gate + " is lifted.")))
                .or(() -> Optional.ofNullable(badQuotas.get(pod.ref().namespace()))
                        .map(problem -> new Verdict.Wait(WaitReason.QuotaExceeded, problem)))
                .or(() -> state.storage()
                        .obstacle(pod.footprint())
                        .map(problem -> new Verdict.Wait(WaitReason.WaitingForVolume, problem + ".")));
    }

    private void enqueue(PodRecord pod, List<Waiter> waiters) {
        BerthPod berth = pod.berth().orElseThrow();
        Optional<Holder> predecessor = berth.owner()
                .map(owner -> departingByOwner.get(owner.uid()))
                .filter(departing -> !departing.isEmpty())
                .map(List::removeLast);
        if (predecessor
                .filter(holder -> holder.standing() == Holder.Standing.FIXED)
                .isPresent()) {
            held.put(
                    pod.ref().uid(),
                    new Verdict.Wait(
                            WaitReason.WaitingForPredecessor,
                            "The pod that it replaces, "
                                    + predecessor.get().pod().name() + ", has not left its card."));
            return;
        }
        waiters.add(waiter(pod, predecessor));
    }

    private Waiter waiter(PodRecord pod, Optional<Holder> predecessor) {
        BerthPod berth = pod.berth().orElseThrow();
        return new Waiter(
                pod.ref(),
                berth.rank(),
                Demand.of(berth.request()),
                state.storage().needs(pod.footprint(), berth.constraints()),
                berth.mayPreempt() && memory.mayPreempt(pod.ref()),
                berth.preemptible() && reader.budgetsOver(pod).isEmpty(),
                memory.avoidedBy(pod.ref()),
                predecessor.map(holder -> holder.pod().name()));
    }
}
