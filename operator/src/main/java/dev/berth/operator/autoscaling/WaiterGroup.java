package dev.berth.operator.autoscaling;

import dev.berth.operator.placement.ClusterSnapshot;
import dev.berth.operator.placement.Gpu;
import dev.berth.operator.placement.GpuRequirement;
import dev.berth.operator.placement.NodeInfo;
import dev.berth.operator.placement.PendingWorkload;
import dev.berth.operator.placement.filter.NodeFacts;
import dev.berth.operator.placement.filter.NodeFilter;
import dev.berth.operator.placement.filter.NodeRule;
import dev.berth.operator.placement.filter.PodInfo;
import dev.berth.operator.placement.filter.PodNeeds;
import dev.berth.operator.placement.filter.Toleration;
import dev.berth.operator.placement.share.QueueCap;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.stream.Stream;

/** What some waiting pods of one namespace all ask for. */
final class WaiterGroup {
    private final GpuRequirement requirement;
    private final PodNeeds needs;
    private final NodeFilter filter;
    private final long quotaLeftMiB;
    private final List<QueueCap> caps;
    private final Map<String, Boolean> acceptedModels = new HashMap<>();

    WaiterGroup(PendingWorkload pod, ClusterSnapshot snapshot) {
        this.requirement = pod.requirement();
        this.needs = pod.needs();
        this.caps = snapshot.claimFor(pod).caps();
        this.filter = new NodeFilter(needs, snapshot.occupancy());
        this.quotaLeftMiB = snapshot.quotaLeftMiB(needs.info().namespace());
    }

    GpuRequirement requirement() {
        return requirement;
    }

    /** The limits of its GpuQueue and of that queue's ancestors. */
    List<QueueCap> caps() {
        return caps;
    }

    PodInfo pod() {
        return needs.info();
    }

    List<Toleration> tolerations() {
        return needs.constraints().tolerations();
    }

    /** Its node selector, its node affinity and the reach of its volumes. */
    List<NodeRule> nodeRules() {
        return Stream.concat(needs.constraints().nodeRules().stream(), needs.volumes().rules().stream())
                .toList();
    }

    /** The Namespace's quota may allow only the smaller GPUs, and a limit of its GpuQueue only some models. */
    boolean accepts(Gpu gpu) {
        return requirement.sizeOn(gpu) * requirement.gpus() <= quotaLeftMiB
                && acceptedModels.computeIfAbsent(gpu.model(), requirement.models()::accept)
                && caps.stream()
                        .noneMatch(cap ->
                                cap.account().covers(gpu.model()) && requirement.chargeOn(gpu) > cap.roomLater());
    }

    /** Whether the node's labels and taints allow the pod. */
    boolean matches(NodeFacts node) {
        return filter.mismatch(node).isEmpty();
    }

    /** Whether its labels do. A node's taints come and go as it joins and leaves. */
    boolean matchesLabelsOf(NodeFacts node) {
        return matches(new NodeFacts(node.name(), node.labels(), List.of(), node.allocatable()));
    }

    /** If other pods keep it off even a node without grants, a new node is unlikely to do better, so that counts as no conflict. */
    boolean conflictsOn(NodeInfo node, ClusterSnapshot snapshot) {
        return !node.allocations().isEmpty()
                && filter.conflict(node.facts(), snapshot::absentLater).isPresent();
    }
}
