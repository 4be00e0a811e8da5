package dev.berth.operator.cluster;

import static java.util.Objects.requireNonNullElse;

import dev.berth.api.GpuNode;
import dev.berth.api.GpuWorkload;
import dev.berth.api.PowerPolicy;
import dev.berth.operator.fit.NodeRule;
import dev.berth.operator.state.BudgetRecord;
import dev.berth.operator.state.ClusterState;
import dev.berth.operator.state.GpuNodeRecord;
import dev.berth.operator.state.NamespaceRecord;
import dev.berth.operator.state.NodeRecord;
import dev.berth.operator.state.PodRecord;
import dev.berth.operator.state.PolicyRecord;
import dev.berth.operator.state.Storage;
import dev.berth.operator.state.WorkloadRecord;
import io.fabric8.kubernetes.api.model.Namespace;
import io.fabric8.kubernetes.api.model.Node;
import io.fabric8.kubernetes.api.model.PersistentVolume;
import io.fabric8.kubernetes.api.model.PersistentVolumeClaim;
import io.fabric8.kubernetes.api.model.Pod;
import io.fabric8.kubernetes.api.model.coordination.v1.Lease;
import io.fabric8.kubernetes.api.model.coordination.v1.LeaseSpec;
import io.fabric8.kubernetes.api.model.policy.v1.PodDisruptionBudget;
import io.fabric8.kubernetes.api.model.storage.StorageClass;
import io.fabric8.kubernetes.client.KubernetesClient;
import java.util.List;
import java.util.Map;
import java.util.concurrent.CompletableFuture;
import java.util.stream.Collectors;

/** All that the operator watches. */
public final class ClusterCache {
    private final Table<Pod, PodRecord> pods = new Table<>(Pod::new, PodReader::read);
    private final Table<Node, NodeRecord> nodes = new Table<>(Node::new, Readers::node);
    private final Table<GpuNode, GpuNodeRecord> gpuNodes = new Table<>(GpuNode::new, Readers::gpuNode);
    private final Table<GpuWorkload, WorkloadRecord> workloads = new Table<>(GpuWorkload::new, Readers::workload);
    private final Table<PowerPolicy, PolicyRecord> policies = new Table<>(PowerPolicy::new, Readers::policy);
    private final Table<Namespace, NamespaceRecord> namespaces = new Table<>(Namespace::new, Readers::namespace);
    private final Table<PodDisruptionBudget, BudgetRecord> budgets =
            new Table<>(PodDisruptionBudget::new, Readers::budget);
    private final Table<PersistentVolumeClaim, Storage.Claim> claims =
            new Table<>(PersistentVolumeClaim::new, StorageReaders::claim);
    private final Table<PersistentVolume, List<NodeRule>> volumes =
            new Table<>(PersistentVolume::new, StorageReaders::volume);
    private final Table<StorageClass, Storage.Provisioner> classes =
            new Table<>(StorageClass::new, StorageReaders::storageClass);
    private final Table<Lease, Map.Entry<String, String>> leases = new Table<>(
            Lease::new,
            lease -> Map.entry(
                    lease.getMetadata().getName(),
                    String.valueOf(
                            requireNonNullElse(lease.getSpec(), new LeaseSpec()).getRenewTime())));

    /** Returns when every cache is full. The watches end when the client is closed. */
    public void start(KubernetesClient client, String namespace) {
        CompletableFuture.allOf(
                        pods.follow(
                                client.pods().inAnyNamespace().withLimit(500L).runnableInformer(0)),
                        nodes.follow(client.nodes().runnableInformer(0)),
                        gpuNodes.follow(client.resources(GpuNode.class).runnableInformer(0)),
                        workloads.follow(client.resources(GpuWorkload.class)
                                .inAnyNamespace()
                                .withLimit(500L)
                                .runnableInformer(0)),
                        policies.follow(client.resources(PowerPolicy.class).runnableInformer(0)),
                        namespaces.follow(client.namespaces().runnableInformer(0)),
                        budgets.follow(client.resources(PodDisruptionBudget.class)
                                .inAnyNamespace()
                                .runnableInformer(0)),
                        claims.follow(
                                client.persistentVolumeClaims().inAnyNamespace().runnableInformer(0)),
                        volumes.follow(client.persistentVolumes().runnableInformer(0)),
                        classes.follow(client.resources(StorageClass.class).runnableInformer(0)),
                        leases.follow(client.leases().inNamespace(namespace).runnableInformer(0)))
                .join();
    }

    /** Calls back at each change of what a plan takes as given: all but pods, GpuNodes, workloads and leases. */
    public void onSettingChange(Runnable callback) {
        for (Table<?, ?> table : List.of(nodes, policies, namespaces, budgets, claims, volumes, classes)) {
            table.listen((_, _) -> callback.run());
        }
    }

    public ClusterState copy() {
        return new ClusterState(
                pods.copyByUid(),
                nodes.copyByName(),
                gpuNodes.copyByName(),
                workloads.copyByUid(),
                namespaces.copyByName(),
                List.copyOf(budgets.records()),
                List.copyOf(policies.records()),
                leases.records().stream()
                        .collect(Collectors.toMap(Map.Entry::getKey, Map.Entry::getValue, (_, later) -> later)),
                new Storage(claims.copyByName(), volumes.copyByName(), classes.copyByName()));
    }

    public Table<Pod, PodRecord> pods() {
        return pods;
    }

    public Table<Node, NodeRecord> nodes() {
        return nodes;
    }

    public Table<GpuNode, GpuNodeRecord> gpuNodes() {
        return gpuNodes;
    }

    public Table<GpuWorkload, WorkloadRecord> workloads() {
        return workloads;
    }

    public Table<PowerPolicy, PolicyRecord> policies() {
        return policies;
    }

    public Table<Namespace, NamespaceRecord> namespaces() {
        return namespaces;
    }
}
