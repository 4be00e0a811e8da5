package dev.berth.operator.binding;

import com.fasterxml.jackson.core.JsonProcessingException;
import com.fasterxml.jackson.databind.JsonNode;
import com.fasterxml.jackson.databind.ObjectMapper;
import com.fasterxml.jackson.databind.node.ArrayNode;
import com.fasterxml.jackson.databind.node.ObjectNode;
import dev.berth.api.GpuAssignment;
import dev.berth.api.GpuStatus;
import dev.berth.api.GpuWorkload;
import dev.berth.api.Grant;
import dev.berth.api.Names;
import dev.berth.api.PodAnnotation;
import dev.berth.api.PodRef;
import dev.berth.kube.ApiException;
import dev.berth.operator.cache.ClusterCache;
import dev.berth.operator.cache.GpuPod;
import dev.berth.operator.cache.WorkloadRecord;
import dev.berth.operator.client.EventSink;
import dev.berth.operator.client.ObjectKey;
import dev.berth.operator.client.OperatorEvent;
import dev.berth.operator.client.PodWriter;
import dev.berth.operator.client.WorkQueue;
import dev.berth.operator.node.GpuInjection;
import dev.berth.operator.queue.Backoffs;
import dev.berth.request.Sizes;
import java.io.UncheckedIOException;
import java.time.InstantSource;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import java.util.concurrent.CompletableFuture;
import java.util.stream.Collectors;

/** Ungates the pods whose grants are accepted, and raises the epochs of those whose grants are withdrawn. */
public final class Ungater {
    private static final ObjectMapper JSON = new ObjectMapper();
    private static final int WRITES_PER_NAMESPACE = 12;

    private final ClusterCache cache;
    private final GrantTracker grants;
    private final PodWriter pods;
    private final EventSink events;
    private final GpuInjection injection;
    private final InstantSource clock;
    private final WorkQueue ungates;
    /** A queue of its own, so that a withdrawal does not wait behind the patch that hangs. */
    private final WorkQueue withdrawals;

    private final Backoffs backoffs;
    private final WorkQueue probes;
    private final ClaimAllocator claims;

    /** A claim is allocated while the agent considers the grant. */
    private final WorkQueue allocations;

    public Ungater(OperatorContext context, GrantTracker grants, Backoffs backoffs) {
        this.cache = context.cache();
        this.grants = grants;
        this.pods = context.pods();
        this.events = context.events();
        this.injection = context.config().injection();
        this.clock = context.clock();
        this.ungates = new WorkQueue("ungate", WRITES_PER_NAMESPACE, clock, this::ungate);
        this.withdrawals = new WorkQueue("withdrawal", WRITES_PER_NAMESPACE, clock, this::withdraw);
        this.backoffs = backoffs;
        this.claims = new ClaimAllocator(context.api());
        this.allocations = new WorkQueue("claim", WRITES_PER_NAMESPACE, clock, this::allocateClaim);
        this.probes = new WorkQueue("probe", 2, clock, this::probe);
    }

    public List<WorkQueue> queues() {
        return List.of(allocations, ungates, withdrawals, probes);
    }

    public void mark(PodRef pod) {
        if (backoffs.whyHeld(pod).isPresent()) {
            probes.add(ObjectKey.of(pod));
        }
        if (cache.gpuPod(pod.uid()).filter(GpuPod::gated).isEmpty()) {
            claims.forget(pod.uid());
        }
        for (TrackedGrant grant : grants.ofPod(pod.uid())) {
            if (grant.state() instanceof GrantState.Proposed) {
                allocations.add(ObjectKey.of(pod));
            } else if (grant.state() instanceof GrantState.Accepted) {
                ungates.add(ObjectKey.of(pod));
            } else if (grant.state() instanceof GrantState.Withdrawing) {
                withdrawals.add(ObjectKey.of(pod));
            }
        }
    }

    private CompletableFuture<?> allocateClaim(ObjectKey key) {
        return cache.gpuPod(key.id())
                .filter(pod -> pod.gated() && grants.inForceFor(pod.uid()).isPresent())
                .<CompletableFuture<?>>map(claims::allocate)
                .orElseGet(WorkQueue::done);
    }

    /** Names the GPUs, narrows the pod to the node and removes the gate, all in one patch. */
    private CompletableFuture<?> ungate(ObjectKey key) {
        GpuPod pod = cache.gpuPod(key.id())
                .filter(each -> each.gated() && each.live())
                .orElse(null);
        TrackedGrant tracked = grants.ofPod(key.id()).stream()
                .filter(each -> each.state() instanceof GrantState.Accepted)
                .findFirst()
                .orElse(null);
        if (pod == null || tracked == null || tracked.grant().epoch() != pod.epoch() || !isRecorded(pod)) {
            return WorkQueue.done();
        }
        Grant grant = tracked.grant();
        GpuAssignment pin = new GpuAssignment(grant.id(), tracked.node(), grant.gpus());
        grants.attempts().started(grant, clock.instant());
        return claims.allocate(pod)
                .thenCompose(_ -> pods.patch(pod, ungatePatch(pod, pin)))
                .whenComplete((_, failure) -> {
                    if (failure != null) {
                        grants.attempts().failed(grant, ApiException.of(failure).message());
                        return;
                    }
                    grants.attempts().succeeded(grant, clock.instant());
                    String gpus = pin.gpus().stream()
                            .map(gpu -> Sizes.format(gpu.vramMiB()) + " on " + gpu.uuid())
                            .collect(Collectors.joining(", "));
                    events.publish(pod.ref(), OperatorEvent.Granted, "Granted " + gpus + " of " + pin.node() + ".");
                });
    }

    /** A GpuWorkload's pod starts only once the status names it. Otherwise it could finish and vanish unnoticed. */
    private boolean isRecorded(GpuPod pod) {
        return !pod.lineage().isOwnedBy(GpuWorkload.KIND)
                || cache.creatorOf(pod).flatMap(WorkloadRecord::podUid).equals(Optional.of(pod.uid()));
    }

    private ObjectNode ungatePatch(GpuPod pod, GpuAssignment pin) {
        Map<String, Long> totals = cache.gpuNodes().named(pin.node()).stream()
                .flatMap(node -> node.status().gpus().stream())
                .collect(Collectors.toMap(GpuStatus::uuid, GpuStatus::totalMiB, Math::max));
        ObjectNode patch = PodWriter.patchFor(pod);
        injection
                .forPod(pod.scheduling().claim().isPresent())
                .annotations(pin, pod.request().containers(), pod.containerGpus(), totals)
                .forEach(patch.withObject("/metadata/annotations")::put);
        ArrayNode gates = patch.withArray("/spec/schedulingGates");
        pod.scheduling().gates().stream()
                .filter(gate -> !gate.equals(Names.SCHEDULING_GATE))
                .forEach(gate -> gates.addObject().put("name", gate));
        patch.withObject("/spec/affinity/nodeAffinity/requiredDuringSchedulingIgnoredDuringExecution")
                .set("nodeSelectorTerms", narrowed(pod.scheduling().affinityTerms(), pin.node()));
        return patch;
    }

    /** Starts a new epoch, in which no grant that was proposed so far can ungate the pod. */
    private CompletableFuture<?> withdraw(ObjectKey key) {
        for (TrackedGrant tracked : grants.ofPod(key.id())) {
            GpuPod pod = cache.gpuPod(key.id())
                    .filter(each ->
                            each.gated() && each.epoch() <= tracked.grant().epoch())
                    .orElse(null);
            if (pod != null && tracked.state() instanceof GrantState.Withdrawing state) {
                ObjectNode patch = PodWriter.patchFor(pod);
                patch.withObject("/metadata/annotations")
                        .put(
                                PodAnnotation.GRANT_EPOCH.key(),
                                Long.toString(tracked.grant().epoch() + 1));
                return pods.patchStatus(pod, patch)
                        .thenRun(() -> events.publish(
                                pod.ref(),
                                OperatorEvent.GrantWithdrawn,
                                "The grant is withdrawn: " + state.why() + "."));
            }
        }
        return WorkQueue.done();
    }

    /** Tries a dry run on a held pod until one passes. */
    private CompletableFuture<?> probe(ObjectKey key) {
        return cache.gpuPod(key.id())
                .filter(pod -> backoffs.whyHeld(pod.ref()).isPresent())
                .<CompletableFuture<?>>map(pod -> pods.checkPatchable(pod)
                        .whenComplete((_, failure) -> backoffs.probed(pod.ref(), failure == null)))
                .orElseGet(WorkQueue::done);
    }

    private static ArrayNode narrowed(String affinityTerms, String node) {
        ArrayNode terms;
        try {
            terms = (ArrayNode) JSON.readTree(affinityTerms);
        } catch (JsonProcessingException e) {
            throw new UncheckedIOException(e);
        }
        // An empty term matches no node, and the API server lets nothing be added to it.
        List<JsonNode> open = terms.isEmpty()
                ? List.of(terms.addObject())
                : terms.valueStream().filter(term -> !term.isEmpty()).toList();
        open.forEach(term -> term.withArrayProperty("matchFields")
                .addObject()
                .put("key", "metadata.name")
                .put("operator", "In")
                .putArray("values")
                .add(node));
        return terms;
    }
}
