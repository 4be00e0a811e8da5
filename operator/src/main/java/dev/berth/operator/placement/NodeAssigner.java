package dev.berth.operator.placement;

import dev.berth.api.GpuShare;
import dev.berth.operator.placement.filter.NodeFilter;
import java.util.ArrayList;
import java.util.Collection;
import java.util.Comparator;
import java.util.List;
import java.util.Optional;
import java.util.Set;
import java.util.function.Predicate;
import java.util.stream.Collectors;

/** Looks for a node and GPUs for one workload. It changes no allocation. */
public final class NodeAssigner {
    private final PendingWorkload workload;
    private final ClusterSnapshot snapshot;
    private final GpuInventory.Match match;
    private final NodeFilter filter;
    private final ScoreCache.View scores;

    public NodeAssigner(PendingWorkload workload, ClusterSnapshot snapshot, Placement placement) {
        this.workload = workload;
        this.snapshot = snapshot;
        this.match = snapshot.inventory().match(workload.requirement());
        this.scores = snapshot.scores(workload.shape(), placement);
        this.filter = new NodeFilter(workload.needs(), snapshot.occupancy());
    }

    public PendingWorkload workload() {
        return workload;
    }

    public ClusterSnapshot snapshot() {
        return snapshot;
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
        return node.state()
                .unavailable()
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

    /** The best place on these nodes where it can start at once. */
    public Optional<Assignment> now(Collection<NodeInfo> nodes) {
        return best(nodes, List.of(snapshot::absentNow, snapshot::absentLater));
    }

    /** The best place on these nodes that will be free without any more victims. */
    public Optional<Assignment> later(Collection<NodeInfo> nodes) {
        return best(nodes, List.of(snapshot::absentLater));
    }

    /** The place on this node once these victims have gone too. */
    public Optional<Assignment> without(NodeInfo node, List<Allocation> victims) {
        return on(node, List.of(absentWith(victims)), victims);
    }

    public Predicate<String> absentWith(List<Allocation> victims) {
        Set<String> ids = victims.stream().map(Allocation::id).collect(Collectors.toSet());
        return id -> snapshot.absentLater(id) || ids.contains(id);
    }

    private Optional<Assignment> best(Collection<NodeInfo> nodes, List<Predicate<String>> views) {
        Assignment best = null;
        for (NodeInfo node : nodes) {
            if (scores.mayBeat(snapshot.capacity(node), best) && mismatch(node).isEmpty()) {
                Assignment assignment = on(node, views, List.of()).orElse(null);
                if (assignment != null && (best == null || assignment.cost().compareTo(best.cost()) < 0)) {
                    best = assignment;
                }
            }
        }
        return Optional.ofNullable(best);
    }

    private Optional<Assignment> on(NodeInfo node, List<Predicate<String>> views, List<Allocation> victims) {
        GpuRequirement requirement = workload.requirement();
        List<GpuInfo> fitting = new ArrayList<>();
        for (GpuInfo gpu : node.gpus()) {
            if (gpu.fits(requirement, views.getFirst())
                    && gpu.fits(requirement, views.getLast())
                    && isOpen(node, gpu)) {
                fitting.add(gpu);
            }
        }
        if (fitting.size() < requirement.gpus()
                || views.stream()
                        .anyMatch(view -> filter.conflict(node.facts(), view).isPresent())) {
            return Optional.empty();
        }
        // Where a grant's size depends on the GPU, the quota may allow only the smaller ones.
        long quotaLeft = snapshot.quotaLeftMiB(workload.pod().namespace());
        fitting.removeIf(gpu -> requirement.sizeOn(gpu.gpu()) > quotaLeft);
        if (fitting.size() < requirement.gpus()) {
            return Optional.empty();
        }
        Predicate<String> absent = views.getLast();
        List<FreeCapacity.Slot> slots =
                fitting.stream().map(gpu -> gpu.slot(absent).orElseThrow()).toList();
        Packer.Choice choice =
                scores.choose(FreeCapacity.of(node, snapshot.occupancy().free(node.facts(), absent), absent), slots);
        List<FreeCapacity.Slot> wanted = new ArrayList<>(choice.slots());
        List<GpuInfo> chosen = new ArrayList<>();
        for (int i = 0; i < slots.size(); i++) {
            if (wanted.remove(slots.get(i))) {
                chosen.add(fitting.get(i));
            }
        }
        List<GpuShare> gpus = chosen.stream()
                .map(GpuInfo::gpu)
                .sorted(Comparator.comparingInt(Gpu::index))
                .map(gpu -> new GpuShare(gpu.uuid(), requirement.sizeOn(gpu)))
                .toList();
        return Optional.of(new Assignment(node, gpus, choice.cost(), victims))
                .filter(assignment -> assignment.grantedMiB() <= quotaLeft);
    }

    private boolean isOpen(NodeInfo node, GpuInfo gpu) {
        return match.test(gpu.gpu())
                && gpu.gpu().unavailable().isEmpty()
                && (node.reservations().isEmpty() || node.barring(workload, gpu).isEmpty());
    }
}
