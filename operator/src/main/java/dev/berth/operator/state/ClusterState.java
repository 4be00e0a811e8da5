package dev.berth.operator.state;

import dev.berth.api.GrantAnswer;
import java.util.List;
import java.util.Map;
import java.util.Optional;

/**
 * A copy of all the caches, which one round of decisions is made from.
 *
 * @param pods by UID
 * @param workloads by UID
 * @param leases each agent's last renewal, by node
 */
public record ClusterState(
        Map<String, PodRecord> pods,
        Map<String, NodeRecord> nodes,
        Map<String, GpuNodeRecord> gpuNodes,
        Map<String, WorkloadRecord> workloads,
        Map<String, NamespaceRecord> namespaces,
        List<BudgetRecord> budgets,
        List<PolicyRecord> policies,
        Map<String, String> leases,
        Storage storage) {

    public ClusterState with(Map<String, PodRecord> laterPods, Map<String, GpuNodeRecord> laterGpuNodes) {
        return new ClusterState(
                laterPods, nodes, laterGpuNodes, workloads, namespaces, budgets, policies, leases, storage);
    }

    public Optional<PodRecord> pod(String uid) {
        return Optional.ofNullable(pods.get(uid));
    }

    /** The agent's answer to the grant that the pod runs under. */
    public Optional<GrantAnswer> answer(PodRecord pod) {
        return pod.pin()
                .flatMap(pin ->
                        Optional.ofNullable(gpuNodes.get(pin.node())).flatMap(node -> node.answer(pin.grantId())));
    }

    /** The GpuWorkload that made the pod from its template. */
    public Optional<WorkloadRecord> creator(PodRecord pod) {
        return pod.berth().flatMap(BerthPod::owner).map(owner -> workloads.get(owner.uid()));
    }
}
