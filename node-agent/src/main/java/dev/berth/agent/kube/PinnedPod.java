package dev.berth.agent.kube;

import static java.util.Objects.requireNonNullElse;
import static java.util.Objects.requireNonNullElseGet;

import dev.berth.agent.checkpoint.PodState;
import dev.berth.agent.checkpoint.exit.ExitRecorder;
import dev.berth.agent.checkpoint.exit.PodEnd;
import dev.berth.agent.dra.PodClaim;
import dev.berth.api.GpuAssignment;
import dev.berth.api.GpuWorkload;
import dev.berth.api.Grant;
import dev.berth.api.Names;
import dev.berth.api.PodRef;
import dev.berth.api.PodRequests;
import dev.berth.request.GpuRequest;
import dev.berth.request.InvalidValueException;
import dev.berth.request.RequestKey;
import dev.berth.request.RequestParser;
import io.fabric8.kubernetes.api.model.ObjectMeta;
import io.fabric8.kubernetes.api.model.OwnerReference;
import io.fabric8.kubernetes.api.model.Pod;
import io.fabric8.kubernetes.api.model.PodSpec;
import io.fabric8.kubernetes.api.model.PodStatus;
import java.time.Duration;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import java.util.stream.Stream;

/**
 * Holds all that the agent keeps of a pod that is pinned to its node.
 *
 * @param end how its end began; empty until it ends or is deleted
 * @param tracked its exit is recorded, because a GpuWorkload controls it or it has carried a request
 */
public record PinnedPod(
        Grant grant,
        PodState state,
        Optional<PodEnd> end,
        boolean tracked,
        int priority,
        Optional<PodClaim> claim,
        boolean running) {
    /** Reads a version of a pod, given what is known from the versions before it. Empty if it is not pinned here. */
    static Optional<PinnedPod> of(Pod pod, String node, Optional<PinnedPod> earlier) {
        ObjectMeta meta = pod.getMetadata();
        Map<String, String> annotations = requireNonNullElse(meta.getAnnotations(), Map.of());
        return GpuAssignment.read(annotations)
                .filter(pin -> pin.node().equals(node))
                .map(pin -> {
                    Optional<GpuRequest> request = request(annotations);
                    // A request that cannot be read may have been for the GPU alone.
                    boolean exclusive = request.map(GpuRequest::exclusive).orElse(true);
                    Optional<OwnerReference> controller = meta.getOwnerReferences().stream()
                            .filter(reference -> Boolean.TRUE.equals(reference.getController()))
                            .findFirst();
                    PodRef reference = new PodRef(
                            meta.getNamespace(),
                            meta.getName(),
                            meta.getUid(),
                            controller.map(OwnerReference::getUid).orElse(null));
                    PodStatus status = requireNonNullElseGet(pod.getStatus(), PodStatus::new);
                    PodState state = new PodState(
                            request.flatMap(GpuRequest::signal),
                            request.map(GpuRequest::checkpointGrace).orElse(Duration.ZERO),
                            PodRequests.read(annotations),
                            meta.getFinalizers().contains(Names.JOB_FINALIZER),
                            restarts(status, request.map(GpuRequest::containers).orElse(List.of())),
                            meta.getDeletionTimestamp() != null,
                            phase(status));
                    return new PinnedPod(
                            new Grant(pin.grantId(), reference, pin.gpus(), exclusive, 0, true),
                            state,
                            earlier.flatMap(PinnedPod::end)
                                    .or(() -> endOf(state, status).map(kind -> new PodEnd(kind, earlier.isPresent()))),
                            earlier.filter(PinnedPod::tracked).isPresent()
                                    || !state.requests().isEmpty()
                                    || controller
                                            .filter(owner -> GpuWorkload.KIND.equals(owner.getKind()))
                                            .isPresent(),
                            request.flatMap(GpuRequest::priority)
                                    .or(() -> Optional.ofNullable(pod.getSpec()).map(PodSpec::getPriority))
                                    .orElse(0),
                            PodClaim.read(
                                    annotations,
                                    pin.uuids(),
                                    request.map(GpuRequest::enforce).orElse(true)),
                            "Running".equals(status.getPhase()));
                });
    }

    public String uid() {
        return grant.pod().uid();
    }

    /** Returns the part whose change calls for a sync. That the pod has started can wait for the next one. */
    PinnedPod urgentPart() {
        return new PinnedPod(grant, state, end, tracked, priority, claim, false);
    }

    /** Empty while the pod is pending or running. */
    public Optional<ExitRecorder.EndedPod> ended() {
        return end.filter(_ -> !state.isActive()).map(how -> new ExitRecorder.EndedPod(grant, state, how, tracked));
    }

    /**
     * Returns this pod's state once the API server no longer has it. If it was last seen running, it may have finished
     * unseen.
     */
    PinnedPod removed() {
        return new PinnedPod(
                grant,
                state.removed(),
                end.or(() -> Optional.of(new PodEnd(PodEnd.Kind.UNKNOWN, true))),
                tracked,
                priority,
                claim,
                false);
    }

    private static Optional<PodEnd.Kind> endOf(PodState state, PodStatus status) {
        if (state.isActive()) {
            return state.deleting() ? Optional.of(PodEnd.Kind.STOPPED) : Optional.empty();
        }
        if (state.deleting()) {
            return Optional.of(PodEnd.Kind.UNKNOWN);
        }
        boolean disrupted = status.getConditions().stream()
                .anyMatch(condition ->
                        "DisruptionTarget".equals(condition.getType()) && "True".equals(condition.getStatus()));
        return Optional.of(disrupted ? PodEnd.Kind.STOPPED : PodEnd.Kind.COMPLETED);
    }

    private static PodState.Phase phase(PodStatus status) {
        return switch (requireNonNullElse(status.getPhase(), "")) {
            case "Succeeded" -> PodState.Phase.SUCCEEDED;
            case "Failed" -> PodState.Phase.FAILED;
            default -> PodState.Phase.ACTIVE;
        };
    }

    /** The operator counts in the same way for a checkpoint request, with which this count is compared. */
    private static int restarts(PodStatus status, List<String> gpuContainers) {
        return Stream.concat(status.getInitContainerStatuses().stream(), status.getContainerStatuses().stream())
                .filter(container -> gpuContainers.contains(container.getName()))
                .mapToInt(container -> requireNonNullElse(container.getRestartCount(), 0))
                .sum();
    }

    private static Optional<GpuRequest> request(Map<String, String> annotations) {
        try {
            return Optional.of(RequestParser.parse(RequestKey.read(annotations), RequestKey::annotation));
        } catch (InvalidValueException e) {
            return Optional.empty();
        }
    }
}
