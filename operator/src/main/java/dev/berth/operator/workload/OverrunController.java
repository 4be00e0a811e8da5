package dev.berth.operator.workload;

import static java.nio.charset.StandardCharsets.UTF_8;

import dev.berth.api.DisruptionCause;
import dev.berth.api.EvictionRequest;
import dev.berth.api.GpuWorkload;
import dev.berth.kube.ApiRequest;
import dev.berth.operator.binding.OperatorContext;
import dev.berth.operator.cache.GpuPod;
import dev.berth.operator.client.OperatorEvent;
import io.fabric8.kubernetes.api.model.ObjectReference;
import io.fabric8.kubernetes.api.model.apps.ReplicaSet;
import java.net.URLEncoder;
import java.util.Optional;
import java.util.concurrent.CompletableFuture;

/**
 * When a controller's pod is removed for an overrun, tells that controller the cure and backs the workload off. A
 * GpuWorkload needs neither, because it fails with the cure as its message.
 */
public final class OverrunController {
    private final OperatorContext context;
    private final ReplacementTracker replacements;
    private final OverrunBackoff backoff;

    public OverrunController(OperatorContext context, ReplacementTracker replacements, OverrunBackoff backoff) {
        this.context = context;
        this.replacements = replacements;
        this.backoff = backoff;
    }

    public void onPod(Optional<GpuPod> before, Optional<GpuPod> after) {
        if (before.filter(GpuPod::live).isEmpty() || after.filter(GpuPod::live).isPresent()) {
            return;
        }
        GpuPod pod = after.or(() -> before).orElseThrow();
        EvictionRequest overrun = pod.requests()
                .eviction()
                .filter(request -> request.cause() == DisruptionCause.VramOverrun)
                .orElse(null);
        GpuPod.Owner owner = pod.lineage().owner().orElse(null);
        if (overrun == null || owner == null || pod.lineage().isOwnedBy(GpuWorkload.KIND)) {
            return;
        }
        backoff.count(
                replacements.workloadOf(pod),
                pod,
                overrun.detail(),
                context.clock().instant());
        String message =
                "The pod %s was evicted, because it overran its grant. %s Change the request in the pod template."
                        .formatted(pod.ref().name(), overrun.detail());
        var _ = findTemplateOwner(pod.ref().namespace(), owner)
                .thenAccept(about -> context.events().publish(about, OperatorEvent.VramOverrun, message));
    }

    /** People look at a Deployment, and not at its ReplicaSet. The ReplicaSet stands in if it cannot be read. */
    private CompletableFuture<ObjectReference> findTemplateOwner(String namespace, GpuPod.Owner owner) {
        ObjectReference direct =
                new ObjectReference(owner.apiVersion(), null, owner.kind(), owner.name(), namespace, null, owner.uid());
        if (!owner.kind().equals("ReplicaSet")) {
            return CompletableFuture.completedFuture(direct);
        }
        String collection = "/apis/apps/v1/namespaces/" + namespace + "/replicasets/";
        return context.api()
                .send(ApiRequest.get(collection + URLEncoder.encode(owner.name(), UTF_8)), ReplicaSet.class)
                .thenApply(replicaSet -> replicaSet.getMetadata().getOwnerReferences().stream()
                        .filter(parent -> Boolean.TRUE.equals(parent.getController())
                                && owner.uid().equals(replicaSet.getMetadata().getUid()))
                        .findFirst()
                        .map(parent -> new ObjectReference(
                                parent.getApiVersion(),
                                null,
                                parent.getKind(),
                                parent.getName(),
                                namespace,
                                null,
                                parent.getUid()))
                        .orElse(direct))
                .exceptionally(_ -> direct);
    }
}
