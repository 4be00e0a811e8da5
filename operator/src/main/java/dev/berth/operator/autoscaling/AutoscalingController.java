package dev.berth.operator.autoscaling;

import com.fasterxml.jackson.databind.JsonNode;
import dev.berth.api.PodRef;
import dev.berth.kube.ApiException;
import dev.berth.kube.ApiRequest;
import dev.berth.operator.cache.ClusterCache;
import dev.berth.operator.cache.PodRecord;
import dev.berth.operator.client.ApiServer;
import dev.berth.operator.client.EventSink;
import dev.berth.operator.client.OperatorEvent;
import dev.berth.operator.client.WorkQueue;
import dev.berth.operator.placement.ClusterSnapshot;
import dev.berth.operator.placement.PendingWorkload;
import dev.berth.operator.placement.filter.Selector;
import dev.berth.operator.queue.WaitReason;
import dev.berth.operator.scheduler.Scheduler;
import java.time.Duration;
import java.time.Instant;
import java.time.InstantSource;
import java.util.ArrayList;
import java.util.Comparator;
import java.util.EnumSet;
import java.util.HashSet;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import java.util.Set;
import java.util.concurrent.CompletableFuture;
import java.util.stream.Collectors;
import java.util.stream.Stream;

/** Brings the placeholders and the Nodes' marks in line with the queue and the grants. It is used on the cache's thread. */
public final class AutoscalingController {
    private static final Duration AFTER_REFUSAL = Duration.ofSeconds(30);

    /** Cluster Autoscaler adds no node for a pod whose PriorityClass is lower than this, by default. */
    private static final int EXPENDABLE_BELOW = -10;

    /** The reasons that another node can remove. */
    private static final Set<WaitReason> LACKS_ROOM = EnumSet.of(
            WaitReason.NoCardFits,
            WaitReason.NoGpusReported,
            WaitReason.NoMatchingNode,
            WaitReason.GpuUnavailable,
            WaitReason.InsufficientVram,
            WaitReason.ReservedForOlder,
            WaitReason.DisruptionBudget);

    private final ClusterCache cache;
    private final ApiServer api;
    private final EventSink events;
    private final AutoscalingConfig config;
    private final InstantSource clock;
    private final NodeTracker nodes;
    private final ScaleUpBackoff backoff;

    /** The UIDs of the placeholders that have their condition. */
    private final Set<String> unschedulable = new HashSet<>();

    private List<NodeRequest> plan = List.of();
    private Instant createAfter = Instant.MIN;

    public AutoscalingController(
            ClusterCache cache, ApiServer api, EventSink events, AutoscalingConfig config, InstantSource clock) {
        this.cache = cache;
        this.api = api;
        this.events = events;
        this.config = config;
        this.clock = clock;
        this.nodes = new NodeTracker(cache, Selector.of(config.nodeLabels()));
        this.backoff = new ScaleUpBackoff(cache, events);
    }

    /** Makes one pass. The next must not begin before the result is complete. With no autoscaler it only cleans up. */
    public CompletableFuture<?> reconcile(Autoscaler autoscaler, Scheduler scheduler) {
        ClusterSnapshot snapshot = scheduler.snapshot();
        Instant now = clock.instant();
        nodes.update(snapshot, now);
        backoff.update(nodes.nodes(), plan, snapshot, now);
        List<PendingWorkload> waiters = autoscaler == Autoscaler.NONE ? List.of() : waiters(autoscaler, scheduler, now);
        plan = waiters.isEmpty() ? List.of() : new ScaleUpPlanner(snapshot, nodes).plan(waiters);
        Map<String, PlaceholderPods.Placeholder> wanted =
                new PlaceholderPods(config, autoscaler, nodes.nodes()).of(plan);
        Map<String, PodRef> present = placeholders();
        unschedulable.retainAll(present.values().stream().map(PodRef::uid).collect(Collectors.toSet()));

        // The autoscaler must never see an old placeholder beside its successor, or beside the mark that shuts it out
        // of its node.
        CompletableFuture<?> deleted = all(present.values().stream()
                .filter(pod -> !wanted.containsKey(pod.name()))
                .map(pod -> send(ApiRequest.deleteUid(podsPath() + "/" + pod.name(), pod.uid()))));
        CompletableFuture<?> marked = deleted.handle((_, _) -> autoscaler).thenCompose(this::markNodes);
        CompletableFuture<?> created = deleted.thenCompose(_ -> all(wanted.entrySet().stream()
                .map(each -> Optional.ofNullable(present.get(each.getKey()))
                        .<CompletableFuture<?>>map(pod -> markUnschedulable(pod.name(), pod.uid()))
                        .orElseGet(() -> create(each.getValue(), now)))));
        return CompletableFuture.allOf(marked, created);
    }

    private List<PendingWorkload> waiters(Autoscaler autoscaler, Scheduler scheduler, Instant now) {
        List<PendingWorkload> waiters = new ArrayList<>(scheduler.waitingFor(LACKS_ROOM));
        waiters.removeIf(workload ->
                (autoscaler == Autoscaler.CLUSTER_AUTOSCALER && workload.rank().classPriority() < EXPENDABLE_BELOW)
                        || workload.members().stream()
                                .anyMatch(member -> !backoff.mayAsk(member.pod().uid(), now)));
        waiters.sort(Comparator.comparing(PendingWorkload::order));
        return waiters;
    }

    private Map<String, PodRef> placeholders() {
        return cache.pods().records().stream()
                .filter(pod -> pod.ref().namespace().equals(config.namespace())
                        && pod.info().labels().containsKey(PlaceholderPods.LABEL))
                .map(PodRecord::ref)
                .collect(Collectors.toMap(PodRef::name, pod -> pod));
    }

    private CompletableFuture<?> create(PlaceholderPods.Placeholder placeholder, Instant now) {
        if (now.isBefore(createAfter)) {
            return WorkQueue.done();
        }
        return api.send(ApiRequest.create(podsPath(), placeholder.pod().get()), JsonNode.class)
                .thenCompose(stored -> {
                    events.publish(
                            placeholder.waiter(),
                            OperatorEvent.NodeRequested,
                            "Berth has asked the autoscaler for a GPU node.");
                    return markUnschedulable(
                            stored.at("/metadata/name").asText(),
                            stored.at("/metadata/uid").asText());
                })
                .exceptionally(failure -> {
                    ApiException error = ApiException.of(failure);
                    if (!error.isOutdated()) {
                        createAfter = now.plus(AFTER_REFUSAL);
                        events.publish(
                                placeholder.waiter(),
                                OperatorEvent.ScaleUpFailed,
                                "Berth cannot create the pod that asks the autoscaler for a node: " + error.message());
                    }
                    return null;
                });
    }

    private CompletableFuture<?> markUnschedulable(String name, String uid) {
        return unschedulable.contains(uid)
                ? WorkQueue.done()
                : send(ApiRequest.mergePatch(podsPath() + "/" + name + "/status", PlaceholderPods.UNSCHEDULABLE))
                        .thenRun(() -> unschedulable.add(uid));
    }

    /** A Node that is no GPU node any more loses its marks too. */
    private CompletableFuture<Void> markNodes(Autoscaler autoscaler) {
        Map<String, Set<NodeMark>> wanted = nodes.nodes().stream()
                .collect(Collectors.toMap(
                        node -> node.node().uid(),
                        node -> NodeMark.wantedOn(node, !nodes.hasOtherAllocator(node.node()), autoscaler)));
        return all(cache.nodes().records().stream()
                .flatMap(node -> NodeMark.patch(node, wanted.getOrDefault(node.uid(), Set.of()))
                        .map(patch -> ApiRequest.mergePatch(
                                "/api/v1/nodes/" + node.facts().name() + "/status", patch))
                        .stream())
                .map(this::send));
    }

    /** If the object has changed or gone, the next pass sees that. */
    private CompletableFuture<?> send(ApiRequest request) {
        return api.send(request, JsonNode.class).exceptionally(failure -> {
            if (!ApiException.of(failure).isOutdated()) {
                throw ApiException.of(failure);
            }
            return null;
        });
    }

    private String podsPath() {
        return "/api/v1/namespaces/" + config.namespace() + "/pods";
    }

    private static CompletableFuture<Void> all(Stream<CompletableFuture<?>> requests) {
        return CompletableFuture.allOf(requests.toArray(CompletableFuture[]::new));
    }
}
