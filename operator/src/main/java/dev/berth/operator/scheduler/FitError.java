package dev.berth.operator.scheduler;

import dev.berth.api.Names;
import dev.berth.api.PodRef;
import dev.berth.operator.placement.Allocation;
import dev.berth.operator.placement.Assignment;
import dev.berth.operator.placement.ClusterSnapshot;
import dev.berth.operator.placement.Gpu;
import dev.berth.operator.placement.GpuInfo;
import dev.berth.operator.placement.GpuRequirement;
import dev.berth.operator.placement.NodeAssigner;
import dev.berth.operator.placement.NodeInfo;
import dev.berth.operator.queue.Wait;
import dev.berth.operator.queue.WaitReason;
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
    private static final int NAMES_LISTED = 3;

    private record Near(NodeInfo node, GpuInfo gpu) {}

    private final NodeAssigner assigner;
    private final ClusterSnapshot snapshot;
    private final GpuRequirement requirement;

    FitError(NodeAssigner assigner) {
        this.assigner = assigner;
        this.snapshot = assigner.snapshot();
        this.requirement = assigner.workload().requirement();
    }

    /** A message that names no pod and no amount, so that it does not change whenever a pod ends. */
    Wait withoutFigures() {
        return wait(WaitReason.InsufficientVram, "no GPU has room, and others are ahead in the queue");
    }

    Wait why() {
        Optional<Assignment> butForBudgets = new Preemptor(assigner, _ -> true).cheapest(snapshot.nodes());
        if (butForBudgets.isPresent()) {
            return wait(
                    WaitReason.DisruptionBudget,
                    "it would have to preempt " + names(pods(butForBudgets.get().victims()))
                            + ", which a PodDisruptionBudget does not allow");
        }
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
        if (gpu.unavailable().isPresent()) {
            return wait(
                    WaitReason.GpuUnavailable,
                    where + " is unavailable: " + gpu.unavailable().get() + others(gpu));
        }
        if (!near.gpu().fits(requirement, snapshot::absentLater)) {
            return wait(WaitReason.InsufficientVram, where + " " + shortage(near.gpu()));
        }
        return near.node()
                .barring(assigner.workload(), near.gpu())
                .map(reservation -> wait(
                        WaitReason.ReservedForOlder,
                        where + " is kept for " + reservation.owner().pod().qualifiedName()
                                + ", which is ahead in the queue"))
                .orElseGet(() -> wait(
                        WaitReason.QuotaExceeded,
                        "a grant on the cards that are free would pass the Namespace's " + Names.VRAM_QUOTA));
    }

    private static List<PodRef> pods(List<Allocation> allocations) {
        return allocations.stream().map(Allocation::pod).toList();
    }

    static String names(List<PodRef> pods) {
        String listed = pods.stream()
                .map(PodRef::qualifiedName)
                .sorted()
                .limit(NAMES_LISTED)
                .collect(Collectors.joining(", "));
        return pods.size() > NAMES_LISTED ? listed + " and " + (pods.size() - NAMES_LISTED) + " more" : listed;
    }

    private Optional<String> obstacle(NodeInfo node) {
        Optional<String> mismatch = assigner.mismatch(node);
        if (mismatch.isPresent()) {
            return mismatch;
        }
        List<Allocation> preemptible = node.allocations().stream()
                .filter(assigner.workload()::mayPreempt)
                .filter(allocation -> !assigner.filter().isAttractedTo(allocation.id(), node.facts()))
                .toList();
        return assigner.filter().conflict(node.facts(), assigner.absentWith(preemptible));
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
        return Comparator.comparing((GpuInfo gpu) -> gpu.gpu().unavailable().isPresent())
                .thenComparing(gpu -> !gpu.fits(requirement, snapshot::absentLater))
                .thenComparingLong(gpu -> requirement.sizeOn(gpu.gpu()) - gpu.freeMiB(snapshot::absentLater));
    }

    private String shortage(GpuInfo gpu) {
        List<Allocation> staying = gpu.allocations().stream()
                .filter(allocation -> !snapshot.absentLater(allocation.id()))
                .toList();
        String state = staying.size() >= gpu.maxPods()
                ? "has its maxPodsPerGpu of " + gpu.maxPods()
                : "has " + Sizes.format(Math.max(0, gpu.freeMiB(snapshot::absentLater))) + " free";
        return state
                + (staying.isEmpty() ? "" : " beside " + names(pods(staying)))
                + others(gpu.gpu())
                + (staying.isEmpty() ? "" : ", and preemption cannot make room");
    }

    private static String others(Gpu gpu) {
        return gpu.others().isEmpty() ? "" : " (" + gpu.others() + ")";
    }

    private Wait wait(WaitReason reason, String because) {
        return new Wait(reason, "Needs " + requirement.text() + "; " + because + ".");
    }
}
