package dev.berth.operator.cache;

import dev.berth.api.GpuAssignment;
import dev.berth.api.GpuNode;
import dev.berth.api.GpuNodeHistory;
import dev.berth.api.GpuQueue;
import dev.berth.api.GpuWorkload;
import dev.berth.api.Names;
import dev.berth.api.PowerPolicy;
import dev.berth.operator.placement.PreemptionRank;
import dev.berth.operator.placement.share.QueueConfig;
import dev.berth.request.GpuRequest;
import io.fabric8.kubernetes.api.model.HasMetadata;
import io.fabric8.kubernetes.api.model.Namespace;
import io.fabric8.kubernetes.api.model.Node;
import io.fabric8.kubernetes.api.model.Pod;
import io.fabric8.kubernetes.api.model.batch.v1.Job;
import io.fabric8.kubernetes.api.model.coordination.v1.Lease;
import io.fabric8.kubernetes.api.model.policy.v1.PodDisruptionBudget;
import io.fabric8.kubernetes.api.model.resource.v1.ResourceSlice;
import io.fabric8.kubernetes.client.informers.cache.Cache;
import java.time.Duration;
import java.util.List;
import java.util.Optional;
import java.util.function.Function;
import java.util.stream.Stream;

/** All that the operator watches. The lookups by index may be used only on the thread that changes the cache. */
public final class ClusterCache {
    private final ObjectCache<Pod, PodRecord> pods = new ObjectCache<>(Pod.class, PodReader::read);
    private final ObjectCache<Node, NodeRecord> nodes = new ObjectCache<>(Node.class, RecordReaders::node);
    private final ObjectCache<GpuNode, GpuNodeRecord> gpuNodes =
            new ObjectCache<>(GpuNode.class, RecordReaders::gpuNode);
    private final ObjectCache<GpuNodeHistory, HistoryRecord> histories =
            new ObjectCache<>(GpuNodeHistory.class, HistoryRecord::read);
    private final ObjectCache<GpuWorkload, WorkloadRecord> workloads =
            new ObjectCache<>(GpuWorkload.class, RecordReaders::workload);
    private final ObjectCache<PowerPolicy, PolicyRecord> policies =
            new ObjectCache<>(PowerPolicy.class, RecordReaders::policy);
    private final ObjectCache<Namespace, NamespaceRecord> namespaces =
            new ObjectCache<>(Namespace.class, RecordReaders::namespace);
    private final ObjectCache<PodDisruptionBudget, BudgetRecord> budgets =
            new ObjectCache<>(PodDisruptionBudget.class, RecordReaders::budget);
    private final ObjectCache<Job, JobRecord> jobs = new ObjectCache<>(Job.class, RecordReaders::job);
    private final ObjectCache<Lease, LeaseRecord> leases = new ObjectCache<>(Lease.class, RecordReaders::lease);
    private final ObjectCache<ResourceSlice, SliceRecord> slices =
            new ObjectCache<>(ResourceSlice.class, RecordReaders::slice);
    private final QueueCache queues = new QueueCache(namespaces);
    private final StorageCache storage = new StorageCache();
    private final NamespaceLimits limits = new NamespaceLimits();
    private final List<ObjectCache<?, ?>> all = List.of(
            pods,
            nodes,
            gpuNodes,
            histories,
            workloads,
            policies,
            queues.objects(),
            namespaces,
            budgets,
            jobs,
            leases,
            limits.quotas(),
            limits.ranges(),
            slices,
            storage.claims(),
            storage.volumes(),
            storage.classes(),
            storage.drivers(),
            storage.capacities(),
            storage.attachLimits());
    private final KeyIndex podsByNode = new KeyIndex();
    private final KeyIndex podsByGang = new KeyIndex();
    private final KeyIndex gatedByOwner = new KeyIndex();
    private final KeyIndex evictingByNamespace = new KeyIndex();
    private final KeyIndex podsByPredecessor = new KeyIndex();
    private final KeyIndex endedByGang = new KeyIndex();
    private final KeyIndex workloadsByPod = new KeyIndex();
    private final KeyIndex budgetsByNamespace = new KeyIndex();

    public ClusterCache() {
        pods.listen((before, after) -> {
            index(
                    podsByGang,
                    before,
                    after,
                    pod -> pod.ref().uid(),
                    pod -> pod.gang().map(GangRef::key));
            Optional<GpuPod> old = before.flatMap(PodRecord::asGpuPod);
            Optional<GpuPod> next = after.flatMap(PodRecord::asGpuPod);
            index(
                    podsByNode,
                    old,
                    next,
                    GpuPod::uid,
                    pod -> pod.pin().filter(_ -> !pod.ended()).map(GpuAssignment::node));
            index(gatedByOwner, old, next, GpuPod::uid, pod -> pod.ownerUid().filter(_ -> pod.gated()));
            index(
                    evictingByNamespace,
                    old,
                    next,
                    GpuPod::uid,
                    pod -> pod.requests().eviction().map(_ -> pod.ref().namespace()));
            index(
                    podsByPredecessor,
                    old,
                    next,
                    GpuPod::uid,
                    pod -> pod.lineage().replaces());
        });
        workloads.listen(
                (before, after) -> index(workloadsByPod, before, after, WorkloadRecord::uid, WorkloadRecord::podUid));
        workloads.listen((before, after) -> index(
                endedByGang,
                before,
                after,
                WorkloadRecord::uid,
                workload -> Optional.ofNullable(workload.status().gang())
                        .filter(_ -> workload.finished())
                        .map(gang -> workload.namespace() + "/" + gang)));
        budgets.listen((before, after) ->
                index(budgetsByNamespace, before, after, BudgetRecord::key, budget -> Optional.of(budget.namespace())));
    }

    /** Stores an object that a watch has delivered. */
    public void put(HasMetadata object) {
        cacheOf(object).read(object).run();
    }

    public void remove(HasMetadata object) {
        cacheOf(object).remove(Cache.metaNamespaceKeyFunc(object));
    }

    /** Stores the API server's answer to a write, unless the watch is ahead of it. */
    public void assume(HasMetadata written) {
        cacheOf(written).assume(written);
    }

    public ObjectCache<Pod, PodRecord> pods() {
        return pods;
    }

    public ObjectCache<Node, NodeRecord> nodes() {
        return nodes;
    }

    public ObjectCache<GpuNode, GpuNodeRecord> gpuNodes() {
        return gpuNodes;
    }

    public ObjectCache<GpuNodeHistory, HistoryRecord> histories() {
        return histories;
    }

    public ObjectCache<GpuWorkload, WorkloadRecord> workloads() {
        return workloads;
    }

    public ObjectCache<PowerPolicy, PolicyRecord> policies() {
        return policies;
    }

    public ObjectCache<Namespace, NamespaceRecord> namespaces() {
        return namespaces;
    }

    public ObjectCache<PodDisruptionBudget, BudgetRecord> budgets() {
        return budgets;
    }

    public ObjectCache<Job, JobRecord> jobs() {
        return jobs;
    }

    public ObjectCache<Lease, LeaseRecord> leases() {
        return leases;
    }

    public NamespaceLimits limits() {
        return limits;
    }

    public ObjectCache<ResourceSlice, SliceRecord> slices() {
        return slices;
    }

    public ObjectCache<GpuQueue, QueueRecord> queues() {
        return queues.objects();
    }

    /** It is the same object until a GpuQueue's spec or a Namespace's labels change. */
    public QueueTree queueTree() {
        return queues.tree();
    }

    /** The GpuQueue that the namespace is in. Any thread may ask. */
    public Optional<String> queueOf(String namespace) {
        return queues.tree().queueOf(namespace);
    }

    /** The pod's GpuQueue. A pod that was running when its GpuQueue was deleted keeps that name, which its status remembers. */
    public Optional<String> queueOf(GpuPod pod) {
        return queueOf(pod.ref().namespace())
                .or(() -> workloadsOf(pod.uid()).stream()
                        .flatMap(workload -> Stream.ofNullable(workload.status().queue()))
                        .filter(name -> !pod.gated() && queues().named(name).isEmpty())
                        .findFirst());
    }

    public StorageCache storage() {
        return storage;
    }

    public Optional<GpuPod> gpuPod(String uid) {
        return pods.withUid(uid).flatMap(PodRecord::asGpuPod);
    }

    /** The pods that are pinned to the node and have not ended. */
    public List<GpuPod> pinnedTo(String node) {
        return gpuPods(podsByNode.get(node));
    }

    /** The GpuWorkloads, mirrors included, that have ended in a gang of this name. They outlive their pods. */
    public List<WorkloadRecord> endedIn(String namespace, String gangName) {
        return endedByGang.get(namespace + "/" + gangName).stream()
                .flatMap(uid -> workloads.withUid(uid).stream())
                .toList();
    }

    /** All the pods of a gang, with those that have ended and those that are not Berth's. */
    public List<PodRecord> membersOf(String gangKey) {
        return podsByGang.get(gangKey).stream()
                .flatMap(uid -> pods.withUid(uid).stream())
                .toList();
    }

    public List<GpuPod> gatedPodsOf(String ownerUid) {
        return gpuPods(gatedByOwner.get(ownerUid));
    }

    public List<GpuPod> withEvictionRequest(String namespace) {
        return gpuPods(evictingByNamespace.get(namespace));
    }

    /** The pods that name this one as the pod that they replace. */
    public List<GpuPod> replacementsOf(String podUid) {
        return gpuPods(podsByPredecessor.get(podUid));
    }

    /** The GpuWorkloads, mirrors included, whose present pod this is. */
    public List<WorkloadRecord> workloadsOf(String podUid) {
        return workloadsByPod.get(podUid).stream()
                .flatMap(uid -> workloads.withUid(uid).stream())
                .toList();
    }

    /** The GpuWorkload that made the pod from its template, even if somebody has removed the owner reference. */
    public Optional<WorkloadRecord> creatorOf(GpuPod pod) {
        return pod.lineage()
                .owner()
                .filter(owner -> owner.kind().equals(GpuWorkload.KIND))
                .flatMap(owner -> workloads.withUid(owner.uid()))
                .filter(workload -> workload.namespace().equals(pod.ref().namespace()))
                .or(() -> workloadsOf(pod.uid()).stream().findFirst())
                .filter(workload -> workload.mirrorOf().isEmpty());
    }

    public List<BudgetRecord> budgetsOver(PodRecord pod) {
        return budgetsByNamespace.get(pod.ref().namespace()).stream()
                .flatMap(key -> budgets.named(key).stream())
                .filter(budget -> budget.pods().matches(pod.info().labels()))
                .toList();
    }

    /**
     * The priority that the pod states, else that of its PriorityClass, else its Namespace's default. An edit of its
     * GpuWorkload or its Namespace counts at once, although the pod's own request cannot change.
     */
    public int priorityOf(GpuPod pod) {
        int classPriority = pod.scheduling().classPriority();
        return currentRequest(pod)
                .priority()
                .orElseGet(() -> classPriority != 0
                        ? classPriority
                        : namespaceOf(pod)
                                .flatMap(NamespaceRecord::defaultPriority)
                                .orElse(0));
    }

    public PreemptionRank rankOf(GpuPod pod) {
        boolean yieldsOnlyToClass =
                pod.scheduling().adopted() && !statedPreemptible(pod).orElse(false);
        Optional<String> queue = queueOf(pod.ref().namespace());
        // Deleting a GpuQueue must evict nobody, so the pods that ran in it are not reclaimed.
        boolean queueDeleted = queue.isEmpty() && queueOf(pod).isPresent();
        return new PreemptionRank(
                pod.ref().namespace(),
                priorityOf(pod),
                pod.scheduling().classPriority(),
                namespaceOf(pod)
                        .filter(NamespaceRecord::preemptsOtherNamespaces)
                        .isPresent(),
                yieldsOnlyToClass,
                queue.orElse(QueueConfig.IMPLICIT),
                isPreemptible(pod) && !yieldsOnlyToClass && !queueDeleted);
    }

    /** Whether the pod may be preempted, by the latest spec of its GpuWorkload if it has one. */
    public boolean isPreemptible(GpuPod pod) {
        return statedPreemptible(pod)
                .orElseGet(() -> isRecreated(pod)
                        || (pod.request().freezes() && pod.gang().isEmpty()));
    }

    /** Whether the pod's GpuWorkload, or its mirror, is suspended. */
    public boolean isSuspended(GpuPod pod) {
        return creatorOf(pod).filter(WorkloadRecord::suspended).isPresent()
                || (pod.request().freezes() && workloadsOf(pod.uid()).stream().anyMatch(WorkloadRecord::suspended));
    }

    /** After how long with no GPU work the pod yields. A queue's time-out counts only for work that could be reclaimed. */
    public Optional<Duration> idleTimeoutOf(GpuPod pod) {
        return currentRequest(pod)
                .idleTimeout()
                .or(() -> queueTree()
                        .idleTimeoutOf(pod.ref().namespace())
                        .filter(_ -> rankOf(pod).reclaimable()))
                .filter(_ -> isPreemptible(pod));
    }

    /** Whether something is known to create the pod again. Other controllers may count its end as a failure. */
    public boolean isRecreated(GpuPod pod) {
        return pod.lineage()
                        .owner()
                        .filter(owner -> Names.RECREATING_KINDS.contains(owner.kind()))
                        .isPresent()
                || creatorOf(pod).isPresent();
    }

    private Optional<Boolean> statedPreemptible(GpuPod pod) {
        return currentRequest(pod)
                .preemptible()
                .or(() -> namespaceOf(pod).flatMap(NamespaceRecord::defaultPreemptible));
    }

    private Optional<NamespaceRecord> namespaceOf(GpuPod pod) {
        return namespaces.named(pod.ref().namespace());
    }

    private GpuRequest currentRequest(GpuPod pod) {
        return creatorOf(pod).flatMap(workload -> workload.template().request()).orElse(pod.request());
    }

    private List<GpuPod> gpuPods(List<String> uids) {
        return uids.stream().flatMap(uid -> gpuPod(uid).stream()).toList();
    }

    private ObjectCache<?, ?> cacheOf(HasMetadata object) {
        return all.stream()
                .filter(cache -> cache.type().isInstance(object))
                .findFirst()
                .orElseThrow();
    }

    private static <R> void index(
            KeyIndex index,
            Optional<R> before,
            Optional<R> after,
            Function<R, String> id,
            Function<R, Optional<String>> key) {
        after.or(() -> before)
                .ifPresent(record -> index.move(id.apply(record), before.flatMap(key), after.flatMap(key)));
    }
}
