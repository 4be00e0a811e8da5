package dev.berth.operator.cluster;

import static java.util.Objects.requireNonNullElse;

import com.fasterxml.jackson.databind.ObjectMapper;
import dev.berth.api.Displacement;
import dev.berth.api.Names;
import dev.berth.api.Pin;
import dev.berth.api.PodMark;
import dev.berth.api.PodRef;
import dev.berth.operator.planning.Rank;
import dev.berth.operator.state.BerthPod;
import dev.berth.operator.state.PodRecord;
import dev.berth.request.GpuRequest;
import dev.berth.request.InvalidValueException;
import dev.berth.request.RequestKey;
import dev.berth.request.RequestParser;
import io.fabric8.kubernetes.api.model.ContainerState;
import io.fabric8.kubernetes.api.model.ContainerStatus;
import io.fabric8.kubernetes.api.model.NodeSelector;
import io.fabric8.kubernetes.api.model.ObjectMeta;
import io.fabric8.kubernetes.api.model.Pod;
import io.fabric8.kubernetes.api.model.PodCondition;
import io.fabric8.kubernetes.api.model.PodSchedulingGate;
import io.fabric8.kubernetes.api.model.PodSpec;
import io.fabric8.kubernetes.api.model.PodStatus;
import java.time.Duration;
import java.time.Instant;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import java.util.Set;
import java.util.function.BiFunction;
import java.util.stream.Stream;
import org.slf4j.Logger;
import org.slf4j.LoggerFactory;

/** Reads a pod into a {@link PodRecord}. */
public final class PodReader {
    private static final Logger LOG = LoggerFactory.getLogger(PodReader.class);
    private static final ObjectMapper JSON = new ObjectMapper();

    private PodReader() {}

    public static PodRecord read(Pod pod) {
        ObjectMeta meta = pod.getMetadata();
        PodStatus status = requireNonNullElse(pod.getStatus(), new PodStatus());
        Optional<BerthPod.Owner> owner = meta.getOwnerReferences().stream()
                .filter(reference -> Boolean.TRUE.equals(reference.getController()))
                .map(reference -> new BerthPod.Owner(reference.getKind(), reference.getName(), reference.getUid()))
                .findFirst();
        PodRecord.Phase phase = switch (requireNonNullElse(status.getPhase(), "Pending")) {
            case "Pending" -> PodRecord.Phase.Pending;
            case "Succeeded" -> PodRecord.Phase.Succeeded;
            case "Failed" -> PodRecord.Phase.Failed;
            default -> PodRecord.Phase.Running;
        };
        return new PodRecord(
                new PodRef(
                        meta.getNamespace(),
                        meta.getName(),
                        meta.getUid(),
                        owner.map(BerthPod.Owner::uid).orElse(null)),
                meta.getResourceVersion(),
                Optional.ofNullable(pod.getSpec().getNodeName()),
                phase,
                Optional.ofNullable(meta.getDeletionTimestamp()).map(Instant::parse),
                new PlacementReader(pod).footprint(),
                RequestKey.requested(meta.getAnnotations()) ? berth(pod, owner, status) : Optional.empty());
    }

    private static Optional<BerthPod> berth(Pod pod, Optional<BerthPod.Owner> owner, PodStatus status) {
        ObjectMeta meta = pod.getMetadata();
        PodSpec spec = pod.getSpec();
        Map<String, String> annotations = meta.getAnnotations();
        List<String> gates = spec.getSchedulingGates().stream()
                .map(PodSchedulingGate::getName)
                .toList();
        Optional<Pin> pin = gates.contains(Names.SCHEDULING_GATE) ? Optional.empty() : Pin.read(annotations);
        if (!gates.contains(Names.SCHEDULING_GATE) && pin.isEmpty()) {
            // It was created before Berth was installed.
            return Optional.empty();
        }
        Map<RequestKey, String> typed = RequestKey.read(annotations);
        GpuRequest request;
        try {
            request = RequestParser.parse(typed, RequestKey::annotation);
        } catch (InvalidValueException e) {
            LOG.warn(
                    "Pod {}/{} got past the webhook with a bad request: {}",
                    meta.getNamespace(),
                    meta.getName(),
                    e.getMessage());
            return Optional.empty();
        }
        Instant created = Instant.parse(meta.getCreationTimestamp());
        PlacementReader placement = new PlacementReader(pod);
        return Optional.of(new BerthPod(
                request,
                typed,
                new Rank(
                        request.priority().orElse(requireNonNullElse(spec.getPriority(), 0)),
                        Ages.stamped(meta).orElse(created),
                        meta.getUid()),
                created,
                owner,
                !"Never".equals(spec.getPreemptionPolicy()),
                placement.constraints(),
                JSON.valueToTree(placement
                                .requiredNodes()
                                .map(NodeSelector::getNodeSelectorTerms)
                                .orElse(List.of()))
                        .toString(),
                gates,
                List.copyOf(meta.getFinalizers()),
                Duration.ofSeconds(requireNonNullElse(spec.getTerminationGracePeriodSeconds(), 30L)),
                PodMark.GRANT_EPOCH
                        .in(annotations)
                        .filter(text -> text.matches("\\d{1,18}"))
                        .map(Long::parseLong)
                        .orElse(0L),
                pin,
                Displacement.read(annotations),
                PodMark.SPEC_HASH.in(annotations),
                health(status)));
    }

    private static BerthPod.Health health(PodStatus status) {
        BiFunction<String, String, Optional<PodCondition>> condition = (type, value) -> status.getConditions().stream()
                .filter(each -> type.equals(each.getType()) && value.equals(each.getStatus()))
                .findFirst();
        return new BerthPod.Health(
                condition.apply("Ready", "True").isPresent(),
                // A nominated pod is not stuck: the scheduler is making room for it.
                condition
                        .apply("PodScheduled", "False")
                        .filter(each ->
                                ("Unschedulable".equals(each.getReason()) || "SchedulerError".equals(each.getReason()))
                                        && status.getNominatedNodeName() == null)
                        .map(each -> requireNonNullElse(each.getMessage(), "no reason given")),
                condition.apply("DisruptionTarget", "True").isPresent(),
                Stream.concat(status.getInitContainerStatuses().stream(), status.getContainerStatuses().stream())
                        .flatMap(container -> trouble(container).stream())
                        .findFirst()
                        .or(() -> Optional.ofNullable(status.getMessage())));
    }

    private static Optional<String> trouble(ContainerStatus container) {
        Optional<ContainerState> state = Optional.ofNullable(container.getState());
        return state.map(ContainerState::getTerminated)
                .filter(end -> end.getExitCode() != 0)
                .map(end -> "exited with code " + end.getExitCode()
                        + (end.getReason() == null ? "" : " (" + end.getReason() + ")"))
                .or(() -> state.map(ContainerState::getWaiting)
                        .map(waiting -> waiting.getReason())
                        .filter(reason ->
                                !Set.of("ContainerCreating", "PodInitializing").contains(reason))
                        .map(reason -> "is in " + reason))
                .map(what -> "Container " + container.getName() + " " + what + ".");
    }
}
