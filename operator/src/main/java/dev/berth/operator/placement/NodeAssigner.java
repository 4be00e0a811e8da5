package dev.berth.operator.placement;

import dev.berth.api.GpuShare;
import dev.berth.operator.placement.filter.AssignedPod;
import dev.berth.operator.placement.filter.NodeFacts;
import dev.berth.operator.placement.filter.NodeFilter;
import dev.berth.operator.placement.filter.NodeScorer;
import dev.berth.operator.placement.share.Charge;
import dev.berth.operator.placement.share.ShareClaim;
import java.util.ArrayList;
import java.util.Collection;
import java.util.Comparator;
import java.util.List;
import java.util.Optional;
import java.util.Set;
import java.util.function.Predicate;
import java.util.function.ToLongFunction;
import java.util.stream.Collectors;

/** Looks for a node and GPUs for one workload. It changes no allocation. */
public final class NodeAssigner {
    private final PendingWorkload workload;
    private final ClusterSnapshot snapshot;
    private final Predicate<Gpu> match;
    private final NodeFilter filter;
    private final CpuPreemption cpuPreemption;
    private final ScoreCache.View scores;

    private final VictimRules victimRules;

    public NodeAssigner(PendingWorkload workload, ClusterSnapshot snapshot, PlacementPolicy placement) {
        this(workload, VictimRules.of(workload, snapshot), placement);
    }

    /** For a gang's member, the rules are those of the whole gang. */
    public NodeAssigner(PendingWorkload workload, VictimRules victimRules, PlacementPolicy placement) {
        this.workload = workload;
        this.victimRules = victimRules;
        this.snapshot = victimRules.snapshot();
        Set<String> uuids = workload.requirement().uuids();
        this.match = uuids.isEmpty()
                ? snapshot.inventory().match(workload.requirement())
                : gpu -> uuids.contains(gpu.uuid());
        this.scores = snapshot.scores(workload.shape(), placement);
        this.filter = new NodeFilter(workload.needs(), snapshot.occupancy());
        this.cpuPreemption = new CpuPreemption(workload, snapshot.occupancy(), filter);
    }

    public PendingWorkload workload() {
        return workload;
    }

    public ClusterSnapshot snapshot() {
        return snapshot;
    }

    public VictimRules victimRules() {
        return victimRules;
    }

    public NodeFilter filter() {
        return filter;
    }

    /** What would keep the workload off this node even if the node were empty. */
    public Optional<String> mismatch(NodeInfo node) {
        int lacking = workload.requirement().gpus();
        for (int i = 0; lacking > 0 && i < node.gpus().size(); i++) {
            lacking -= match.test(node.gpus().get(i).gpu()) ? 1 : 0;
        }
        if (lacking > 0) {
            return Optional.of("no such GPUs");
        }
        if (node.allocations().size() >= NodeState.MAX_GRANTS) {
            return Optional.of("Berth's limit of " + NodeState.MAX_GRANTS + " grants on a node");
        }
        return workload.requirement()
                .refusalBy(node.state())
                .or(() ->
                        Optional.ofNullable(workload.avoided().get(node.facts().name())))
                .or(() -> filter.mismatch(node.facts()));
    }

    /** The GPUs of the right model and size. */
    public List<GpuInfo> suitable(NodeInfo node) {
        return node.gpus().stream().filter(gpu -> match.test(gpu.gpu())).toList();
    }

    /** Those of them that are in service, and not kept for an older workload. */
    public List<GpuInfo> open(NodeInfo node) {
        return node.gpus().stream().filter(gpu -> isOpen(node, gpu)).toList();
    }

    /** The best place on these nodes where it can start at once, or as soon as kube-scheduler has preempted for it. */
    public Optional<Assignment> now(Collection<NodeInfo> nodes) {
        List<Predicate<String>> views = List.of(snapshot::absentNow, snapshot::absentLater);
        return best(nodes, views).or(() -> bestAfterCpuPreemption(nodes, views));
    }

    /** The best place on these nodes that will be free without any more victims among Berth's pods. */
    public Optional<Assignment> later(Collection<NodeInfo> nodes) {
        List<Predicate<String>> views = List.of(snapshot::absentLater);
        return best(nodes, views).or(() -> bestAfterCpuPreemption(nodes, views));
    }

    /** These very GPUs, if it can start on them at once or, without {@code atOnce}, when the pods that are leaving have gone. */
    public Optional<Assignment> exactly(NodeInfo node, List<GpuShare> place, boolean atOnce) {
        List<Predicate<String>> views =
                atOnce ? List.of(snapshot::absentNow, snapshot::absentLater) : List.of(snapshot::absentLater);
        List<GpuInfo> gpus = freeGpus(node, views).stream()
                .filter(gpu -> place.stream()
                        .anyMatch(share -> share.uuid().equals(gpu.gpu().uuid())))
                .toList();
        return gpus.size() == workload.requirement().gpus()
                ? pack(node, gpus, views.getLast(), List.of())
                : Optional.empty();
    }

    /** The place on this node once these victims have gone too. */
    public Optional<Assignment> without(NodeInfo node, List<Allocation> victims) {
        Predicate<String> absent = absentWith(victims);
        List<GpuInfo> gpus = fittingGpus(node, List.of(absent), victims);
        return gpus.isEmpty() || conflict(node, absent).isPresent()
                ? Optional.empty()
                : pack(node, gpus, absent, victims);
    }

    /** The same question, without choosing the GPUs where only a Namespace's quota could make that choice matter. */
    public boolean fitsWithout(NodeInfo node, List<Allocation> victims) {
        if (snapshot.namespace(workload.pod().namespace()).quotaMiB().isPresent()) {
            return without(node, victims).isPresent();
        }
        Predicate<String> absent = absentWith(victims);
        return !fittingGpus(node, List.of(absent), victims).isEmpty()
                && conflict(node, absent).isEmpty();
    }

    /** What other pods put in the way, leaving out those that are absent and those that kube-scheduler would preempt. */
    public Optional<String> conflict(NodeInfo node, Predicate<String> absent) {
        return filter.conflict(node.facts(), absent)
                .filter(_ -> cpuPreemption.victims(node, absent).isEmpty());
    }

    public Predicate<String> absentWith(List<Allocation> victims) {
        Set<String> ids = victims.stream().map(Allocation::id).collect(Collectors.toSet());
        return id -> snapshot.absentLater(id) || ids.contains(id);
    }

    /** The pod's preferences come first. Packing decides between the nodes that meet them equally well. */
    private Optional<Assignment> best(Collection<NodeInfo> nodes, List<Predicate<String>> views) {
        ToLongFunction<NodeInfo> preference = preferenceAmong(nodes, views);
        Assignment best = null;
        long bestScore = Long.MIN_VALUE;
        for (NodeInfo node : nodes) {
            long score = preference.applyAsLong(node);
            Assignment rival = score > bestScore ? null : best;
            if (score >= bestScore
                    && (workload.requirement().isThaw() || scores.mayBeat(snapshot.capacity(node), rival))) {
                List<GpuInfo> gpus = freeGpus(node, views);
                Assignment assignment = gpus.isEmpty()
                        ? null
                        : pack(node, gpus, views.getLast(), List.of()).orElse(null);
                if (assignment != null && (rival == null || assignment.cost().compareTo(rival.cost()) < 0)) {
                    best = assignment;
                    bestScore = score;
                }
            }
        }
        return Optional.ofNullable(best);
    }

    private ToLongFunction<NodeInfo> preferenceAmong(Collection<NodeInfo> nodes, List<Predicate<String>> views) {
        NodeScorer scorer = new NodeScorer(workload.needs(), snapshot.occupancy(), snapshot::absentLater);
        if (scorer.isIndifferent()) {
            return _ -> 0;
        }
        ToLongFunction<NodeFacts> score = scorer.among(
                nodes.stream().map(NodeInfo::facts).toList(),
                facts -> snapshot.node(facts.name())
                        .filter(node -> !freeGpus(node, views).isEmpty())
                        .isPresent());
        return node -> score.applyAsLong(node.facts());
    }

    /** Nobody is preempted while any node has room, or will have once its pods have left. */
    private Optional<Assignment> bestAfterCpuPreemption(Collection<NodeInfo> nodes, List<Predicate<String>> views) {
        if (!CpuPreemption.isPossible(workload, snapshot.occupancy())) {
            return Optional.empty();
        }
        record Candidate(Assignment assignment, List<AssignedPod> victims) {}
        List<Candidate> candidates = new ArrayList<>();
        for (NodeInfo node : nodes) {
            List<GpuInfo> gpus = mismatch(node).isEmpty() ? fittingGpus(node, views, List.of()) : List.of();
            if (!gpus.isEmpty() && conflict(node, views.getFirst()).isEmpty()) {
                cpuPreemption
                        .victims(node, views.getLast())
                        .flatMap(victims -> pack(node, gpus, views.getLast(), List.of())
                                .map(place -> new Candidate(place, victims)))
                        .ifPresent(candidates::add);
            }
        }
        return candidates.stream()
                .min(Comparator.comparing(Candidate::victims, CpuPreemption.CHEAPEST)
                        .thenComparing(candidate -> candidate.assignment.cost()))
                .map(Candidate::assignment)
                .filter(_ ->
                        best(snapshot.nodes(), List.of(snapshot::absentLater)).isEmpty());
    }

    /** The GPUs that it could have with no preemption of any kind. Empty if the node cannot take it. */
    private List<GpuInfo> freeGpus(NodeInfo node, List<Predicate<String>> views) {
        List<GpuInfo> gpus = mismatch(node).isEmpty() ? fittingGpus(node, views, List.of()) : List.of();
        for (Predicate<String> view : views) {
            if (gpus.isEmpty() || filter.conflict(node.facts(), view).isPresent()) {
                return List.of();
            }
        }
        return gpus;
    }

    /** The open GPUs that have room in every view. Empty if they are too few. */
    private List<GpuInfo> fittingGpus(NodeInfo node, List<Predicate<String>> views, List<Allocation> victims) {
        GpuRequirement requirement = workload.requirement();
        // Where a grant's size depends on the GPU, the quota may allow only the smaller ones.
        long quotaLeft = quotaLeftMiB();
        List<GpuInfo> fitting = new ArrayList<>();
        for (GpuInfo gpu : node.gpus()) {
            if (gpu.fits(requirement, views.getFirst())
                    && gpu.fits(requirement, views.getLast())
                    && isOpen(node, gpu)
                    && requirement.sizeOn(gpu.gpu()) <= quotaLeft
                    && isWithinCaps(gpu.gpu(), views.size() > 1, victims)) {
                fitting.add(gpu);
            }
        }
        return fitting.size() < requirement.gpus() ? List.of() : fitting;
    }

    private Optional<Assignment> pack(
            NodeInfo node, List<GpuInfo> fitting, Predicate<String> absent, List<Allocation> victims) {
        GpuRequirement requirement = workload.requirement();
        if (requirement.isThaw()) {
            // There is nothing to choose, and a cordoned GPU has no slot.
            return assign(node, fitting, new GpuPacker.Cost(0, 0, 0), victims);
        }
        List<FreeCapacity.Slot> slots =
                fitting.stream().map(gpu -> gpu.slot(absent).orElseThrow()).toList();
        GpuPacker.Choice choice =
                scores.choose(FreeCapacity.of(node, snapshot.occupancy().free(node.facts(), absent), absent), slots);
        List<FreeCapacity.Slot> wanted = new ArrayList<>(choice.slots());
        List<GpuInfo> chosen = new ArrayList<>();
        for (int i = 0; i < slots.size(); i++) {
            if (wanted.remove(slots.get(i))) {
                chosen.add(fitting.get(i));
            }
        }
        return assign(
                node,
                GpuLinkSearch.bestConnected(fitting, chosen, requirement, absent, quotaLeftMiB()),
                choice.cost(),
                victims);
    }

    private Optional<Assignment> assign(
            NodeInfo node, List<GpuInfo> chosen, GpuPacker.Cost cost, List<Allocation> victims) {
        GpuRequirement requirement = workload.requirement();
        List<GpuShare> gpus = chosen.stream()
                .map(GpuInfo::gpu)
                .sorted(Comparator.comparingInt(Gpu::index))
                .map(gpu -> new GpuShare(gpu.uuid(), requirement.sizeOn(gpu)))
                .toList();
        return Optional.of(new Assignment(node, gpus, cost, victims))
                .filter(assignment -> assignment.grantedMiB() <= quotaLeftMiB());
    }

    private boolean isWithinCaps(Gpu gpu, boolean atOnce, List<Allocation> victims) {
        ShareClaim claim = victimRules.claim();
        if (claim.caps().isEmpty()) {
            return true;
        }
        List<Charge> freed = victims.stream()
                .flatMap(victim -> snapshot.shares().chargeOf(victim.id()).stream())
                .toList();
        return workload.requirement().chargeOn(gpu) <= claim.room(gpu.model(), atOnce, freed);
    }

    private long quotaLeftMiB() {
        return snapshot.quotaLeftMiB(workload.pod().namespace());
    }

    public boolean isOpen(NodeInfo node, GpuInfo gpu) {
        return match.test(gpu.gpu())
                && workload.requirement().refusalBy(gpu.gpu()).isEmpty()
                && (node.reservations().isEmpty() || node.barring(this, gpu).isEmpty());
    }
}
