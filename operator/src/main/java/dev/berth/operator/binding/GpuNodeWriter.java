package dev.berth.operator.binding;

import com.fasterxml.jackson.databind.JsonNode;
import dev.berth.api.GpuNode;
import dev.berth.api.GpuNodeSpec;
import dev.berth.api.Grant;
import dev.berth.api.Nomination;
import dev.berth.api.PodRef;
import dev.berth.api.PowerPolicySpec;
import dev.berth.kube.ApiRequest;
import dev.berth.operator.cache.ClusterCache;
import dev.berth.operator.cache.GpuNodeRecord;
import dev.berth.operator.cache.NodeRecord;
import dev.berth.operator.cache.PolicyRecord;
import dev.berth.operator.client.ApiServer;
import dev.berth.operator.client.EventSink;
import dev.berth.operator.client.ObjectKey;
import dev.berth.operator.client.OperatorEvent;
import dev.berth.operator.client.PodWriter;
import dev.berth.operator.client.WorkQueue;
import dev.berth.operator.node.OtherAllocators;
import dev.berth.operator.placement.filter.Selector;
import dev.berth.operator.scheduler.Nominee;
import io.fabric8.kubernetes.api.model.ObjectMetaBuilder;
import io.fabric8.kubernetes.api.model.ObjectReference;
import io.fabric8.kubernetes.api.model.OwnerReference;
import java.time.Duration;
import java.time.Instant;
import java.time.InstantSource;
import java.util.ArrayList;
import java.util.Collection;
import java.util.Comparator;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.Objects;
import java.util.Optional;
import java.util.Set;
import java.util.concurrent.CompletableFuture;
import java.util.stream.Collectors;
import java.util.stream.Stream;

/**
 * Keeps the operator's part of each GpuNode's spec up to date. Changes are batched until the agent has answered the
 * previous write. A write before then would make the agent's answer fail, because that is conditional on the version it saw.
 */
public final class GpuNodeWriter {
    private static final int WRITES_AT_ONCE = 16;
    private static final Duration CACHE_CATCH_UP = Duration.ofMillis(200);
    private static final Duration LONGEST_WAIT = Duration.ofSeconds(1);

    /** A spec that has been stored. The node's next write waits until the cache has it, with the answers to its grants. */
    private record Sent(long generation, List<String> proposed, Instant waitUntil) {
        boolean isAnswered(GpuNodeRecord node) {
            return node.generation() >= generation
                    && proposed.stream().allMatch(id -> node.answer(id).isPresent());
        }
    }

    private final ClusterCache cache;
    private final GrantTracker grants;
    private final OtherAllocators allocators;
    private final ApiServer api;
    private final PodWriter pods;
    private final EventSink events;
    private final Selector selector;
    private final InstantSource clock;
    private final WorkQueue queue;
    private final Map<String, Sent> sent = new HashMap<>();
    private Map<String, List<Nomination>> nominations = Map.of();

    public GpuNodeWriter(
            ClusterCache cache,
            GrantTracker grants,
            OtherAllocators allocators,
            ApiServer api,
            EventSink events,
            Selector selector,
            InstantSource clock) {
        this.cache = cache;
        this.grants = grants;
        this.allocators = allocators;
        this.api = api;
        this.pods = new PodWriter(api, cache);
        this.events = events;
        this.selector = selector;
        this.clock = clock;
        this.queue = new WorkQueue("GpuNode", WRITES_AT_ONCE, clock, this::reconcile);
    }

    public WorkQueue queue() {
        return queue;
    }

    public void mark(String node) {
        queue.add(new ObjectKey("", node));
    }

    public void setNominees(Collection<Nominee> nominees) {
        Map<String, List<Nomination>> before = nominations;
        nominations = nominees.stream()
                .sorted(Comparator.comparing(nominee -> nominee.workload().key()))
                .flatMap(nominee -> nominee.toNominations().stream())
                .collect(Collectors.groupingBy(
                        Map.Entry::getKey, Collectors.mapping(Map.Entry::getValue, Collectors.toList())));
        Stream.concat(before.keySet().stream(), nominations.keySet().stream())
                .filter(node -> !Objects.equals(before.get(node), nominations.get(node)))
                .forEach(this::mark);
    }

    private CompletableFuture<?> reconcile(ObjectKey key) {
        Optional<GpuNodeRecord> seen = cache.gpuNodes().named(key.id());
        Sent last = sent.get(key.id());
        if (last != null
                && last.waitUntil.isAfter(clock.instant())
                && seen.filter(each -> !last.isAnswered(each)).isPresent()) {
            queue.addAt(key, last.waitUntil);
            return WorkQueue.done();
        }
        sent.remove(key.id());
        NodeRecord node = cache.nodes().named(key.id()).orElse(null);
        if (node == null) {
            return WorkQueue.done();
        }
        GpuNodeSpec spec = desiredSpec(node);
        boolean wanted =
                selector.matches(node.facts().labels()) || !spec.grants().isEmpty();
        if (seen.map(each -> each.spec().equals(spec)).orElse(!wanted)) {
            return wanted || seen.isEmpty()
                    ? WorkQueue.done()
                    : api.send(
                            ApiRequest.deleteUid(
                                    GpuNode.PATH + "/" + key.id(), seen.get().uid()),
                            JsonNode.class);
        }

        Set<Grant> stored = Set.copyOf(seen.map(each -> each.spec().grants()).orElse(List.of()));
        List<Grant> added =
                spec.grants().stream().filter(grant -> !stored.contains(grant)).toList();
        List<PodRef> restored =
                added.stream().filter(Grant::restored).map(Grant::pod).toList();
        return confirmPods(key.id(), restored).thenCompose(confirmed -> {
            if (!confirmed) {
                queue.addAt(key, clock.instant().plus(CACHE_CATCH_UP));
                return WorkQueue.done();
            }
            ApiRequest request = seen.map(each -> update(each, spec)).orElseGet(() -> create(node, spec));
            return api.send(request.metadataOnly(), JsonNode.class).thenAccept(written -> {
                long generation = written.at("/metadata/generation").asLong();
                sent.put(
                        key.id(),
                        new Sent(
                                generation,
                                added.stream().map(Grant::id).toList(),
                                clock.instant().plus(LONGEST_WAIT)));
                restored.forEach(pod -> events.publish(
                        pod,
                        OperatorEvent.GrantRestored,
                        "Its grant is written to the GpuNode " + key.id() + " again."));
                String uid = written.at("/metadata/uid").asText();
                announcePolicy(EventSink.about("GpuNode", null, key.id(), uid), seen, spec);
            });
        });
    }

    private GpuNodeSpec desiredSpec(NodeRecord node) {
        String name = node.facts().name();
        Optional<PolicyRecord> policy = PolicyRecord.governing(cache.policies().records(), node.facts());
        GpuNodeSpec own = new GpuNodeSpec(
                        grants.on(name).stream()
                                .filter(each -> each.state().inForce())
                                .map(TrackedGrant::grant)
                                .toList(),
                        policy.map(PolicyRecord::name).orElse(null),
                        policy.map(PolicyRecord::spec).orElse(PowerPolicySpec.DEFAULTS),
                        allocators.existOn(name))
                .withNominations(nominations.getOrDefault(name, List.of()))
                .withFreezes(grants.on(name).stream()
                        .filter(each -> each.state().inForce())
                        .flatMap(each -> each.freeze().request().stream())
                        .toList())
                .withDriverUpgrade(node.isUpgradingDriver());
        return grants.lastSpec(name)
                .or(() -> cache.histories()
                        .named(name)
                        .map(history -> history.cordons().asSpec()))
                .map(own::withAdministratorsFieldsOf)
                .orElse(own);
    }

    /** The cache of pods can be behind that of GpuNodes, so the API server is asked before the cache is believed. */
    private CompletableFuture<Boolean> confirmPods(String node, List<PodRef> restored) {
        Stream<PodRef> missing = grants.lastSpec(node).stream()
                .flatMap(spec -> spec.grants().stream())
                .map(Grant::pod)
                .filter(pod -> cache.pods().withUid(pod.uid()).isEmpty());
        return Stream.concat(
                        missing.map(pod -> isActive(pod).thenApply(active -> !active)),
                        restored.stream().map(this::isActive))
                .reduce(
                        CompletableFuture.completedFuture(true),
                        (one, other) -> one.thenCombine(other, Boolean::logicalAnd));
    }

    private CompletableFuture<Boolean> isActive(PodRef pod) {
        return pods.fetch(pod)
                .thenApply(found -> found.filter(each -> !each.ended()).isPresent());
    }

    private void announcePolicy(ObjectReference gpuNode, Optional<GpuNodeRecord> seen, GpuNodeSpec written) {
        String policy = written.policyName();
        if (seen.filter(old -> Objects.equals(old.spec().policyName(), policy)
                        && Objects.equals(old.spec().policy(), written.policy()))
                .isEmpty()) {
            events.publish(
                    gpuNode,
                    OperatorEvent.PolicyApplied,
                    policy == null
                            ? "No PowerPolicy matches, so the defaults hold."
                            : "The PowerPolicy " + policy + " governs this node.");
        }
    }

    private static ApiRequest create(NodeRecord node, GpuNodeSpec spec) {
        String name = node.facts().name();
        GpuNode gpuNode = new GpuNode();
        gpuNode.setMetadata(new ObjectMetaBuilder()
                .withName(name)
                .withOwnerReferences(new OwnerReference("v1", null, null, "Node", name, node.uid()))
                .build());
        gpuNode.setSpec(spec);
        return ApiRequest.create(GpuNode.PATH, gpuNode);
    }

    /**
     * Writes the operator's fields. It tests the generation and not the resourceVersion, which each of the agent's
     * reports changes. It tests the UID too, because a GpuNode that is created again starts at generation 1.
     */
    private static ApiRequest update(GpuNodeRecord seen, GpuNodeSpec spec) {
        List<Map<String, Object>> patch = new ArrayList<>();
        patch.add(step("test", "/metadata/uid", seen.uid()));
        patch.add(step("test", "/metadata/generation", seen.generation()));
        // This stops the API server from tracking who owns each field, which slows every write of both programs.
        patch.add(step("add", "/metadata/managedFields", List.of(Map.of())));
        patch.addAll(grantSteps(seen.spec().grants(), spec.grants()));
        if (!spec.nominations().equals(seen.spec().nominations())) {
            patch.add(step("add", "/spec/nominations", spec.nominations()));
        }
        if (!spec.freezes().equals(seen.spec().freezes())) {
            patch.add(step("add", "/spec/freezes", spec.freezes()));
        }
        if (!spec.policyOrDefaults().equals(seen.spec().policy())) {
            patch.add(step("add", "/spec/policy", spec.policyOrDefaults()));
        }
        patch.add(step("add", "/spec/devicePlugin", spec.devicePlugin()));
        if (spec.driverUpgrade() != seen.spec().driverUpgrade()) {
            patch.add(step("add", "/spec/driverUpgrade", spec.driverUpgrade()));
        }
        if (spec.policyName() != null) {
            patch.add(step("add", "/spec/policyName", spec.policyName()));
        } else if (seen.spec().policyName() != null) {
            patch.add(Map.of("op", "remove", "path", "/spec/policyName"));
        }
        return ApiRequest.jsonPatch(GpuNode.PATH + "/" + seen.name(), patch);
    }

    /** New grants alone are appended, which costs the API server less than the whole list. */
    private static List<Map<String, Object>> grantSteps(List<Grant> seen, List<Grant> wanted) {
        if (seen.isEmpty()
                || wanted.size() < seen.size()
                || !wanted.subList(0, seen.size()).equals(seen)) {
            return List.of(step("add", "/spec/grants", wanted));
        }
        return wanted.stream()
                .skip(seen.size())
                .map(grant -> step("add", "/spec/grants/-", grant))
                .toList();
    }

    private static Map<String, Object> step(String operation, String path, Object value) {
        return Map.of("op", operation, "path", path, "value", value);
    }
}
