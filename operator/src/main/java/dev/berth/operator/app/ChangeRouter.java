package dev.berth.operator.app;

import dev.berth.api.PodRef;
import dev.berth.api.PodUsage;
import dev.berth.operator.cache.BudgetRecord;
import dev.berth.operator.cache.ClusterCache;
import dev.berth.operator.cache.GpuNodeRecord;
import dev.berth.operator.cache.GpuPod;
import dev.berth.operator.cache.NamespaceRecord;
import dev.berth.operator.cache.NodeRecord;
import dev.berth.operator.cache.ObjectCache;
import dev.berth.operator.cache.PodRecord;
import dev.berth.operator.cache.QueueRecord;
import dev.berth.operator.cache.WorkloadRecord;
import java.util.ArrayList;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import java.util.Set;
import java.util.function.BiConsumer;
import java.util.stream.Stream;

/** Follows the cache, and tells each controller which changes concern it. */
final class ChangeRouter {
    private final ClusterCache cache;
    private final ControllerSet all;
    private final List<Runnable> subscriptions = new ArrayList<>();

    ChangeRouter(ClusterCache cache, ControllerSet all) {
        this.cache = cache;
        this.all = all;
    }

    void close() {
        subscriptions.forEach(Runnable::run);
        all.gangs.sizes().stop();
    }

    void subscribe() {
        all.replacements.start(cache.pods().records().stream()
                .flatMap(pod -> pod.asGpuPod().stream())
                .toList());
        follow(cache.namespaces(), this::onNamespace);
        followChanges(cache.queues(), this::onQueue);
        follow(cache.budgets(), this::onBudget);
        follow(cache.jobs(), (_, job) -> job.completedAt().ifPresent(_ -> all.gangs.markNamespace(job.namespace())));
        follow(cache.limits().quotas(), (_, quota) -> all.queue.markQuota(quota.namespace()));
        follow(cache.nodes(), (_, node) -> onNode(node.facts().name()));
        follow(
                cache.policies(),
                (_, _) -> cache.nodes()
                        .records()
                        .forEach(node -> all.grants.markNode(node.facts().name())));
        follow(cache.leases(), (_, lease) -> all.agents.onLeaseRenewed(lease.name()));
        subscriptions.add(cache.storage().listen(all.queue::markClaim));
        follow(cache.storage().attachLimits(), (_, limits) -> onNode(limits.node()));
        followChanges(
                cache.slices(),
                (before, after) -> all.allocators.onSlice(before, after).forEach(all.grants::markNode));
        followChanges(cache.gpuNodes(), this::onGpuNode);
        followChanges(cache.workloads(), this::onWorkload);
        followChanges(cache.pods(), this::onPod);
    }

    /** The handler gets the record before the change, if any, and the latest one, which may just have been deleted. */
    private <R> void follow(ObjectCache<?, R> objects, BiConsumer<Optional<R>, R> handler) {
        followChanges(
                objects,
                (before, after) -> handler.accept(before, after.or(() -> before).orElseThrow()));
    }

    private <R> void followChanges(ObjectCache<?, R> objects, BiConsumer<Optional<R>, Optional<R>> handler) {
        objects.records().forEach(record -> handler.accept(Optional.empty(), Optional.of(record)));
        subscriptions.add(objects.listen(handler));
    }

    private void onPod(Optional<PodRecord> before, Optional<PodRecord> after) {
        all.snapshot.onPod(before, after);
        Stream.concat(before.stream(), after.stream())
                .flatMap(pod -> pod.gang().stream())
                .forEach(gang -> all.gangs.mark(gang.key()));
        all.allocators.onPod(before, after).forEach(all.grants::markNode);
        Optional<GpuPod> old = before.flatMap(PodRecord::asGpuPod);
        Optional<GpuPod> next = after.flatMap(PodRecord::asGpuPod);
        next.or(() -> old).ifPresent(pod -> {
            all.exits.onPod(pod, next.isEmpty());
            all.overruns.onPod(old, next);
            all.replacements.onPod(old, next);
            all.replacements.workloadOf(pod).predecessor().ifPresent(all.workloads::markPod);
            all.grants.markPod(pod.uid());
            pod.pin().ifPresent(pin -> all.grants.markPod(pod.uid(), pin.node()));
            markPod(pod.ref());
            all.mirrors.mark(pod.ref());
            if (old.filter(each -> each.gated() && !pod.gated()).isPresent()) {
                all.admissions.note(all.clock.instant());
            }
        });
    }

    /** Has every controller look at the pod again, and at the pods that wait for it to leave. */
    void markPod(PodRef pod) {
        all.queue.mark(pod.uid());
        cache.gpuPod(pod.uid()).flatMap(GpuPod::gang).ifPresent(gang -> all.gangs.mark(gang.key()));
        all.ungater.mark(pod);
        all.evictions.mark(pod);
        all.workloads.markPod(pod.uid());
        all.replacements.of(pod.uid()).forEach(next -> all.queue.mark(next.uid()));
        Optional.ofNullable(pod.owner())
                .filter(owner -> cache.workloads().withUid(owner).isPresent())
                .ifPresent(owner -> cache.gatedPodsOf(owner).forEach(next -> all.queue.mark(next.uid())));
    }

    private void onWorkload(Optional<WorkloadRecord> before, Optional<WorkloadRecord> after) {
        WorkloadRecord workload = after.or(() -> before).orElseThrow();
        all.workloads.mark(workload);
        cache.gatedPodsOf(workload.uid()).forEach(pod -> markPod(pod.ref()));
        workload.podUid().flatMap(cache::gpuPod).ifPresent(pod -> {
            all.evictions.mark(pod.ref());
            all.mirrors.mark(pod.ref());
            if (pod.request().freezes()) {
                all.queue.mark(pod.uid());
            }
        });
        if (!before.map(WorkloadRecord::generation).equals(after.map(WorkloadRecord::generation))
                && workload.mirrorOf().isEmpty()) {
            workload.podUid().ifPresent(all.grants::markPod);
            all.grants.ofOwner(workload.uid()).forEach(grant -> all.grants.markNode(grant.node()));
        }
        if (!before.map(old -> old.status().queue())
                .equals(after.map(next -> next.status().queue()))) {
            workload.podUid().ifPresent(all.grants::markPod);
        }
        if (workload.status().gang() != null && workload.finished()) {
            all.gangs.markNamed(workload.namespace(), workload.status().gang());
        }
        if (after.isEmpty() || workload.deleting() || workload.suspended()) {
            all.scheduler.remove(workload.uid());
        }
    }

    private void onGpuNode(Optional<GpuNodeRecord> before, Optional<GpuNodeRecord> after) {
        GpuNodeRecord node = after.or(() -> before).orElseThrow();
        all.agents.onGpuNode(before, after);
        all.grants.markGpuNode(node.name());
        for (String podUid : all.exits.onGpuNode(node)) {
            all.workloads.markPod(podUid);
            cache.gpuPod(podUid).ifPresent(pod -> all.evictions.mark(pod.ref()));
        }
        Set<PodUsage> known = before.map(old -> Set.copyOf(old.status().pods())).orElse(Set.of());
        node.status().pods().stream()
                .filter(usage -> !known.contains(usage))
                .forEach(usage -> all.workloads.markPod(usage.pod().uid()));
        if (Stream.concat(before.stream(), after.stream())
                .anyMatch(each -> each.spec().driverUpgrade()
                        || !each.spec().drainedGpus().isEmpty())) {
            cache.pinnedTo(node.name()).forEach(pod -> all.evictions.mark(pod.ref()));
        }
    }

    private void onQueue(Optional<QueueRecord> before, Optional<QueueRecord> after) {
        all.gpuQueues.mark();
        // Any pod's idle time-out may have changed.
        if (!before.map(QueueRecord::spec).equals(after.map(QueueRecord::spec))) {
            cache.gpuNodes().records().forEach(node -> all.grants.markNode(node.name()));
        }
    }

    private void onNode(String name) {
        all.scheduler.snapshot().putNode(name, cache.nodes().named(name).map(NodeRecord::facts));
        all.grants.markNode(name);
        all.grants.on(name).forEach(grant -> markPod(grant.grant().pod()));
    }

    private void onNamespace(Optional<NamespaceRecord> before, NamespaceRecord namespace) {
        all.snapshot.updateNamespace(namespace.name());
        all.queue.markNamespace(namespace.name());
        if (!before.map(NamespaceRecord::settings).orElse(Map.of()).equals(namespace.settings())) {
            markNamespaces(Set.of(namespace.name()));
        }
    }

    /** Has the ranks and the statuses of all the pods in these namespaces worked out again. */
    void markNamespaces(Set<String> names) {
        if (!names.isEmpty()) {
            names.forEach(all.grants::markNamespace);
            cache.pods().records().stream()
                    .flatMap(pod -> pod.asGpuPod().stream())
                    .filter(pod -> names.contains(pod.ref().namespace()))
                    .forEach(pod -> markPod(pod.ref()));
        }
    }

    private void onBudget(Optional<BudgetRecord> before, BudgetRecord budget) {
        all.snapshot.updateBudget(budget.key());
        if (!before.map(BudgetRecord::pods)
                .equals(cache.budgets().named(budget.key()).map(BudgetRecord::pods))) {
            all.queue.markNamespace(budget.namespace());
            all.grants.markNamespace(budget.namespace());
        }
    }
}
