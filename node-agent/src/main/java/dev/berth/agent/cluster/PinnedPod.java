package dev.berth.agent.cluster;

import static java.util.Objects.requireNonNullElse;

import dev.berth.agent.checkpoint.CheckpointRequest;
import dev.berth.agent.watchdog.Ward;
import dev.berth.api.DisruptionCause;
import dev.berth.api.Grant;
import dev.berth.api.Names;
import dev.berth.api.Pin;
import dev.berth.api.PodRef;
import dev.berth.request.CheckpointSignal;
import dev.berth.request.GpuRequest;
import dev.berth.request.InvalidValueException;
import dev.berth.request.RequestKey;
import dev.berth.request.RequestParser;
import io.fabric8.kubernetes.api.model.ObjectMeta;
import io.fabric8.kubernetes.api.model.OwnerReference;
import io.fabric8.kubernetes.api.model.Pod;
import io.fabric8.kubernetes.api.model.PodSpec;
import java.time.Duration;
import java.time.Instant;
import java.util.Map;
import java.util.Optional;

/**
 * All that the agent keeps of a pod that is pinned to its node.
 *
 * @param live it has neither succeeded nor failed
 */
public record PinnedPod(Grant grant, boolean live, Optional<CheckpointRequest> checkpoint, Ward ward, int priority) {
    static Optional<PinnedPod> of(Pod pod, String node) {
        Map<String, String> annotations = requireNonNullElse(pod.getMetadata().getAnnotations(), Map.of());
        return Pin.read(annotations).filter(pin -> pin.node().equals(node)).map(pin -> {
            Optional<GpuRequest> request = request(annotations);
            // A request that cannot be read may have been for the card alone.
            boolean exclusive = request.map(GpuRequest::exclusive).orElse(true);
            String phase = pod.getStatus() == null ? null : pod.getStatus().getPhase();
            return new PinnedPod(
                    new Grant(pin.grantId(), reference(pod.getMetadata()), pin.gpus(), exclusive, 0, true),
                    !"Succeeded".equals(phase) && !"Failed".equals(phase),
                    request.flatMap(GpuRequest::signal).flatMap(signal -> checkpoint(annotations, signal)),
                    new Ward(
                            request.flatMap(GpuRequest::signal),
                            request.map(GpuRequest::checkpointGrace).orElse(Duration.ZERO),
                            pod.getMetadata().getFinalizers().contains(Names.JOB_FINALIZER),
                            Displacement.read(annotations).isPresent()
                                    || pod.getMetadata().getDeletionTimestamp() != null,
                            "Succeeded".equals(phase)),
                    request.flatMap(GpuRequest::priority)
                            .or(() -> Optional.ofNullable(pod.getSpec()).map(PodSpec::getPriority))
                            .orElse(0));
        });
    }

    private static Optional<GpuRequest> request(Map<String, String> annotations) {
        try {
            return Optional.of(RequestParser.parse(RequestKey.read(annotations), RequestKey::annotation));
        } catch (InvalidValueException e) {
            return Optional.empty();
        }
    }

    private static Optional<CheckpointRequest> checkpoint(Map<String, String> annotations, CheckpointSignal signal) {
        return Displacement.read(annotations)
                .filter(displacement -> !displacement.cancelled())
                // What a dead card holds may be corrupt, and must not replace a good checkpoint.
                .filter(displacement -> displacement.cause() != DisruptionCause.GpuFailed)
                .map(displacement -> new CheckpointRequest(
                        displacement.id(),
                        signal,
                        displacement.detail(),
                        Instant.ofEpochMilli(displacement.deadline())));
    }

    private static PodRef reference(ObjectMeta meta) {
        String owner = meta.getOwnerReferences().stream()
                .filter(reference -> Boolean.TRUE.equals(reference.getController()))
                .map(OwnerReference::getUid)
                .findFirst()
                .orElse(null);
        return new PodRef(meta.getNamespace(), meta.getName(), meta.getUid(), owner);
    }
}
