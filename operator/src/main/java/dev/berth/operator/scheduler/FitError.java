package dev.berth.operator.scheduler;

import dev.berth.api.Names;
import dev.berth.api.NearestGpu;
import dev.berth.api.PodNaming;
import dev.berth.operator.placement.Allocation;
import dev.berth.operator.placement.Assignment;
import dev.berth.operator.placement.ClusterSnapshot;
import dev.berth.operator.placement.Gpu;
import dev.berth.operator.placement.GpuInfo;
import dev.berth.operator.placement.GpuRequirement;
import dev.berth.operator.placement.NodeAssigner;
import dev.berth.operator.placement.NodeInfo;
import dev.berth.operator.placement.PendingWorkload;
import dev.berth.operator.placement.PlacementPolicy;
import dev.berth.operator.placement.share.MicroGpus;
import dev.berth.operator.placement.share.QueueCap;
import dev.berth.operator.queue.WaitReason;
import dev.berth.operator.queue.WaitStatus;
import dev.berth.request.NamespaceKey;
import dev.berth.request.Sizes;
import java.util.ArrayList;
import java.util.Comparator;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import java.util.TreeMap;
import java.util.stream.Collectors;

/** Says why a workload does not fit, from the node and GPU that it is nearest to having. */
final class FitError {

    private record Near(NodeInfo node, GpuInfo gpu) {}

    private final NodeAssigner assigner;
    private final ClusterSnapshot snapshot;
    private final PlacementPolicy placement;
    private final GpuRequirement requirement;
    private final String namespace;

    FitError(PendingWorkload workload, ClusterSnapshot snapshot, PlacementPolicy placement) {
        this.assigner = new NodeAssigner(workload, snapshot, placement);
        this.snapshot = snapshot;
        this.placement = placement;
        this.requirement = workload.requirement();
        this.namespace = workload.pod().namespace();
    }

    static WaitStatus pastCap(QueueCap cap) {
        String bound = MicroGpus.format(cap.amount())
                + cap.account().model().map(model -> " of the model " + model).orElse("");
        return new WaitStatus(
                WaitReason.QueueLimitReached,
                cap.onUnreclaimable()
                        ? "It cannot be preempted, and such work must fit in the guarantee of the GpuQueue "
                                + cap.account().queue() + ", which is " + bound + "."
                        : "It would pass the limit of the GpuQueue "
                                + cap.account().queue() + ", which is " + bound + ".");
    }

    /** A message that names no pod and no amount, so that it does not change whenever a pod ends. */
    WaitStatus withoutFigures() {
        return wait(WaitReason.InsufficientVram, "no GPU has room, and others are ahead in the queue");
    }

    WaitStatus why() {
        Optional<Assignment> butForBudgets = new Preemptor(assigner, _ -> true).cheapest(snapshot.nodes());
        if (butForBudgets.isPresent()) {
            return wait(
                    WaitReason.DisruptionBudget,
                    "it would have to preempt " + names(butForBudgets.get().victims())
                            + ", which a PodDisruptionBudget does not allow");
        }
        return whyNotAllowedToPreempt().orElseGet(this::whyNoRoom);
    }

    /** Present if there is room behind pods of a lower priority, against which the workload's priority does not count. */
    private Optional<WaitStatus> whyNotAllowedToPreempt() {
        PendingWorkload workload = assigner.workload();
        NodeAssigner unrestricted =
                new NodeAssigner(workload.withRank(workload.rank().unrestricted()), snapshot, placement);
        return new Preemptor(unrestricted, snapshot::mayEvict)
                .cheapest(snapshot.nodes())
                .map(assignment -> {
                    List<Allocation> protectedPods = assignment.victims().stream()
                            .filter(victim -> !assigner.victimRules().mayTake(victim))
                            .toList();
                    String remedy = protectedPods.stream()
                                    .anyMatch(victim -> victim.rank().yieldsOnlyToClass())
                            ? "an adopted pod yields only to a higher PriorityClass"
                            : "that takes a higher PriorityClass, or "
                                    + NamespaceKey.PREEMPTS_OTHER_NAMESPACES.annotation() + " on this Namespace";
                    return wait(
                                    WaitReason.InsufficientVram,
                                    "it would have to preempt " + names(protectedPods) + " on "
                                            + assignment.node().name() + ", but " + remedy)
                            .nearestTo(figures(decidingGpu(assignment.node())));
                });
    }

    private WaitStatus whyNoRoom() {
        List<NodeInfo> nodes = snapshot.nodes().stream()
                .filter(node -> obstacle(node).isEmpty())
                .toList();
        if (nodes.isEmpty()) {
            return wait(WaitReason.NoMatchingNode, "no GPU node can take the pod: " + obstacles());
        }
        Near near = nodes.stream()
                .map(this::decidingGpu)
                .min(Comparator.comparing(Near::gpu, nearestFirst()))
                .orElseThrow();
        Gpu gpu = near.gpu().gpu();
        String where = "GPU " + gpu.index() + " of " + near.node().name();
        if (requirement.refusalBy(gpu).isPresent()) {
            return wait(
                    WaitReason.GpuUnavailable,
                    where + " is unavailable: " + gpu.unavailable().get() + others(gpu));
        }
        if (!near.gpu().fits(requirement, snapshot::absentLater)) {
            return wait(WaitReason.InsufficientVram, where + " " + shortage(near.gpu()))
                    .nearestTo(figures(near));
        }
        return near.node()
                .barring(assigner, near.gpu())
                .map(reservation -> wait(
                        WaitReason.ReservedForOlder,
                        where + " is kept for "
                                + PodNaming.nameFor(
                                        namespace, reservation.owner().pod()) + ", which is ahead in the queue"))
                .or(() -> assigner.victimRules()
                        .claim()
                        .exceededCapOn(gpu.model())
                        .map(FitError::pastCap))
                .orElseGet(() -> wait(
                        WaitReason.QuotaExceeded,
                        "a grant on the GPUs that are free would pass the Namespace's " + Names.VRAM_QUOTA));
    }

    private NearestGpu figures(Near near) {
        GpuInfo gpu = near.gpu();
        return new NearestGpu(
                near.node().name(),
                gpu.gpu().index(),
                gpu.gpu().model(),
                requirement.sizeOn(gpu.gpu()),
                Math.max(0, gpu.freeMiB(snapshot::absentLater)));
    }

    private String names(List<Allocation> allocations) {
        return PodNaming.namesFor(
                namespace, allocations.stream().map(Allocation::pod).toList());
    }

    private Optional<String> obstacle(NodeInfo node) {
        Optional<String> mismatch = assigner.mismatch(node);
        if (mismatch.isPresent()) {
            return mismatch;
        }
        List<Allocation> preemptible = node.allocations().stream()
                .filter(assigner.victimRules()::mayTake)
                .filter(allocation -> !assigner.filter().isAttractedTo(allocation.id(), node.facts()))
                .toList();
        return assigner.conflict(node, assigner.absentWith(preemptible));
    }

    private String obstacles() {
        Map<String, List<String>> nodes = new TreeMap<>();
        for (NodeInfo node : snapshot.nodes()) {
            obstacle(node)
                    .ifPresent(obstacle -> nodes.computeIfAbsent(obstacle, _ -> new ArrayList<>())
                            .add(node.facts().name()));
        }
        return nodes.entrySet().stream()
                .limit(8)
                .map(entry -> entry.getKey() + " ("
                        + (entry.getValue().size() == 1
                                ? entry.getValue().getFirst()
                                : entry.getValue().size() + " nodes")
                        + ")")
                .collect(Collectors.joining(", "));
    }

    /** The worst of the best GPUs that the workload would take on this node. */
    private Near decidingGpu(NodeInfo node) {
        return new Near(
                node,
                assigner.suitable(node).stream().sorted(nearestFirst()).toList().get(requirement.gpus() - 1));
    }

    private Comparator<GpuInfo> nearestFirst() {
        return Comparator.comparing(
                        (GpuInfo gpu) -> requirement.refusalBy(gpu.gpu()).isPresent())
                .thenComparing(gpu -> !gpu.fits(requirement, snapshot::absentLater))
                .thenComparingLong(gpu -> requirement.sizeOn(gpu.gpu()) - gpu.freeMiB(snapshot::absentLater));
    }

    private String shortage(GpuInfo gpu) {
        List<Allocation> staying = gpu.allocations().stream()
                .filter(allocation -> !snapshot.absentLater(allocation.id()))
                .toList();
        String state = staying.size() >= gpu.maxPods()
                ? podLimit(gpu)
                : "has " + Sizes.format(Math.max(0, gpu.freeMiB(snapshot::absentLater))) + " free";
        return state
                + (staying.isEmpty() ? "" : " beside " + names(staying))
                + others(gpu.gpu())
                + (staying.isEmpty() ? "" : ", and preemption cannot make room");
    }

    private static String podLimit(GpuInfo gpu) {
        return gpu.gpu().exclusiveProcess()
                ? "is in compute mode EXCLUSIVE_PROCESS, so nothing can run"
                : "has its maxPodsPerGpu of " + gpu.maxPods();
    }

    private static String others(Gpu gpu) {
        return gpu.others().isEmpty() ? "" : " (" + gpu.others() + ")";
    }

    private WaitStatus wait(WaitReason reason, String because) {
        return new WaitStatus(reason, "Needs " + requirement.text() + "; " + because + ".");
    }
}
