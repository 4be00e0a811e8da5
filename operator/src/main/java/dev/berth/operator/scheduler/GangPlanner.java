package dev.berth.operator.scheduler;

import dev.berth.api.GpuShare;
import dev.berth.operator.placement.Allocation;
import dev.berth.operator.placement.Assignment;
import dev.berth.operator.placement.ClusterSnapshot;
import dev.berth.operator.placement.NodeAssigner;
import dev.berth.operator.placement.NodeInfo;
import dev.berth.operator.placement.PendingGang;
import dev.berth.operator.placement.PendingWorkload;
import dev.berth.operator.placement.PlacementPolicy;
import dev.berth.operator.placement.Reservation;
import dev.berth.operator.placement.Transaction;
import dev.berth.operator.placement.VictimRules;
import java.time.Instant;
import java.util.ArrayList;
import java.util.Collection;
import java.util.Comparator;
import java.util.HashSet;
import java.util.Iterator;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import java.util.Set;
import java.util.function.Function;
import java.util.function.Predicate;

/** Plans for a gang. It places one member after another in a transaction, which it always rolls back. */
final class GangPlanner implements Planner {
    /** Trying to spare a victim costs a whole plan, so it is done only up to so many placements. */
    private static final int SPARING_BUDGET = 4000;

    private final VictimRules rules;
    private final ClusterSnapshot snapshot;
    private final PlacementPolicy placement;
    private final PendingGang gang;
    private final GangDomains domains;
    private final Collection<List<PendingWorkload>> kinds;

    GangPlanner(VictimRules rules, SchedulingStrategy strategy) {
        this.rules = rules;
        this.snapshot = rules.snapshot();
        this.placement = strategy.placement();
        this.gang = rules.workload().gang().orElseThrow();
        this.domains = new GangDomains(gang, strategy.topologyLabels(), snapshot);
        this.kinds = gang.byKind(snapshot.occupancy()).values();
    }

    @Override
    public Optional<Plan> now(Collection<NodeInfo> nodes) {
        return inSmallestDomain(
                nodes,
                id -> snapshot.absentNow(id) && snapshot.absentLater(id),
                domain -> place(Allocation.State.FIXED, List.of(), assigner -> assigner.now(domain)));
    }

    @Override
    public Optional<Plan> later(Collection<NodeInfo> nodes) {
        return inSmallestDomain(nodes, snapshot::absentLater, domain -> placeLater(domain, List.of()));
    }

    /** Nearness is only a preference, so it never costs a further victim. */
    @Override
    public Optional<Plan> preempting(Collection<NodeInfo> nodes) {
        if (nodes.stream().noneMatch(rules::hasVictimsOn)) {
            return Optional.empty();
        }
        GangCapacity capacity = capacity(nodes, absentLaterOr(rules::mayTake));
        return domains.widest(nodes.stream().filter(capacity::isUseful).toList()).stream()
                .filter(capacity::mayHold)
                .flatMap(domain -> preemptIn(domain).stream())
                .min(Comparator.comparing(plan -> VictimCost.of(plan.victims(), rules)));
    }

    @Override
    public Optional<Plan> unchanged(List<Nominee.Place> places, List<Allocation> victims, boolean atOnce) {
        List<NodeInfo> nodes = places.stream()
                .flatMap(place -> snapshot.node(place.node()).stream())
                .toList();

        if (nodes.size() != gang.members().size()
                || domains.widest(nodes).stream().noneMatch(domain -> domain.size() == places.size())
                || !rules.allow(victims)
                || !snapshot.mayEvict(victims)) {
            return Optional.empty();
        }
        Iterator<Nominee.Place> next = places.iterator();
        return place(atOnce ? Allocation.State.FIXED : Allocation.State.NOMINATED, victims, assigner -> {
            Nominee.Place place = next.next();
            return snapshot.node(place.node()).flatMap(node -> assigner.exactly(node, place.gpus(), atOnce));
        });
    }

    @Override
    public List<Reservation> reserve(Collection<NodeInfo> nodes, Predicate<Allocation> awaited) {
        Predicate<Allocation> gone =
                awaited.or(each -> each.budgets().isEmpty() && Reservation.yields(rules.workload(), snapshot, each));
        GangCapacity inTheEnd = capacity(nodes, absentLaterOr(gone));
        List<List<NodeInfo>> possible =
                domains.widest(nodes).stream().filter(inTheEnd::mayHold).toList();
        if (possible.isEmpty()) {
            return List.of();
        }
        GangCapacity free = capacity(nodes, snapshot::absentLater);
        // GPUs must not stand idle for a gang that could not start even if all that it waits for had gone.
        return possible.stream()
                .sorted(Comparator.<List<NodeInfo>>comparingLong(free::room).reversed())
                .flatMap(domain ->
                        placeLater(domain, allocationsOn(domain, gone)).map(plan -> Map.entry(domain, plan)).stream())
                .findFirst()
                .map(found -> reserveAsManyAs(found.getValue(), found.getKey(), awaited))
                .orElse(List.of());
    }

    /** Members that share a GPU in the plan need no reservation of their own. */
    private List<Reservation> reserveAsManyAs(Plan plan, List<NodeInfo> domain, Predicate<Allocation> awaited) {
        Set<String> planned = new HashSet<>();
        List<Reservation> reservations = new ArrayList<>();
        for (int i = 0; i < gang.members().size(); i++) {
            if (planned.addAll(plan.assignments().get(i).gpus().stream()
                    .map(GpuShare::uuid)
                    .toList())) {
                reservations.addAll(new PodPlanner(assignerFor(gang.members().get(i))).reserve(domain, awaited));
            }
        }
        return reservations;
    }

    /** How many of the members have room in the best domain, by GPU memory alone. */
    long membersWithRoom() {
        GangCapacity capacity = capacity(snapshot.nodes(), snapshot::absentLater);
        return domains.widest(snapshot.nodes()).stream()
                .mapToLong(capacity::members)
                .max()
                .orElse(0);
    }

    private Optional<Plan> inSmallestDomain(
            Collection<NodeInfo> nodes, Predicate<String> absent, Function<List<NodeInfo>, Optional<Plan>> attempt) {
        if (rules.claim().exceededCap().isPresent()) {
            return Optional.empty();
        }
        GangCapacity capacity = capacity(nodes, absent);
        if (!capacity.mayHold(nodes)) {
            return Optional.empty();
        }
        Set<List<NodeInfo>> tried = new HashSet<>();
        for (List<List<NodeInfo>> level : domains.narrowestFirst(
                        nodes.stream().filter(capacity::isUseful).toList())
                .toList()) {
            for (List<NodeInfo> domain : level.stream()
                    .filter(capacity::mayHold)
                    .sorted(Comparator.comparingLong(capacity::room))
                    .toList()) {
                Optional<Plan> plan = tried.add(domain) ? attempt.apply(domain) : Optional.empty();
                if (plan.isPresent()) {
                    return plan;
                }
            }
        }
        return Optional.empty();
    }

    private Optional<Plan> preemptIn(List<NodeInfo> domain) {
        GangVictimSearch search = new GangVictimSearch(domain);
        return place(
                        Allocation.State.NOMINATED,
                        List.of(),
                        assigner -> assigner.later(domain).or(() -> search.next(assigner)))
                .map(plan -> spareVictims(plan, domain));
    }

    /** A victim that was chosen for a late member may have freed enough for an earlier one too. */
    private Plan spareVictims(Plan first, List<NodeInfo> domain) {
        Map<String, List<Allocation>> units = new LinkedHashMap<>();
        first.victims()
                .forEach(victim -> units.computeIfAbsent(
                                victim.essentialTo().orElse(victim.id()), _ -> new ArrayList<>())
                        .add(victim));
        Plan plan = first;
        if (units.size() > 1 && units.size() * gang.members().size() <= SPARING_BUDGET) {
            for (List<Allocation> unit : units.values().stream()
                    .sorted(Comparator.comparing((List<Allocation> each) -> VictimCost.of(each, rules))
                            .reversed())
                    .toList()) {
                List<Allocation> others = plan.victims().stream()
                        .filter(victim -> !unit.contains(victim))
                        .toList();
                plan = placeLater(domain, snapshot.allocations().withGangs(others, snapshot::absentLater))
                        .orElse(plan);
            }
        }
        return plan;
    }

    private Optional<Plan> placeLater(List<NodeInfo> domain, List<Allocation> victims) {
        return place(Allocation.State.NOMINATED, victims, assigner -> assigner.later(domain));
    }

    private Optional<Plan> place(
            Allocation.State state, List<Allocation> given, Function<NodeAssigner, Optional<Assignment>> search) {
        Transaction transaction = snapshot.begin();
        List<Assignment> assignments = new ArrayList<>();
        List<Allocation> victims = new ArrayList<>(given);
        given.forEach(transaction::evict);
        try {
            for (PendingWorkload member : gang.members()) {
                Assignment assignment = search.apply(assignerFor(member)).orElse(null);
                if (assignment == null) {
                    return Optional.empty();
                }
                assignment.victims().forEach(transaction::evict);
                victims.addAll(assignment.victims());
                transaction.allocate(
                        assignment.node(), Allocation.of(member.key(), member, assignment.gpus(), state, Instant.MAX));
                assignments.add(assignment);
            }
            return Optional.of(new Plan(assignments, victims));
        } finally {
            transaction.rollback();
        }
    }

    private List<Allocation> allocationsOn(List<NodeInfo> nodes, Predicate<Allocation> wanted) {
        return nodes.stream()
                .flatMap(node -> node.allocations().stream())
                .filter(allocation -> !snapshot.absentLater(allocation.id()) && wanted.test(allocation))
                .toList();
    }

    private Predicate<String> absentLaterOr(Predicate<Allocation> gone) {
        return id -> snapshot.absentLater(id)
                || snapshot.allocations()
                        .get(id)
                        .filter(entry -> gone.test(entry.allocation()))
                        .isPresent();
    }

    private GangCapacity capacity(Collection<NodeInfo> nodes, Predicate<String> absent) {
        Map<NodeAssigner, Integer> counts = new LinkedHashMap<>();
        kinds.forEach(members -> counts.put(assignerFor(members.getFirst()), members.size()));
        return new GangCapacity(counts, nodes, absent);
    }

    private NodeAssigner assignerFor(PendingWorkload member) {
        return new NodeAssigner(member, rules, placement);
    }
}
