package dev.berth.operator.cache;

import static java.util.Objects.requireNonNullElse;

import com.fasterxml.jackson.databind.ObjectMapper;
import dev.berth.adoption.ContainerGpus;
import dev.berth.adoption.PodLimits;
import dev.berth.api.GpuAssignment;
import dev.berth.api.Names;
import dev.berth.api.PodAnnotation;
import dev.berth.api.PodRef;
import dev.berth.api.PodRequests;
import dev.berth.operator.placement.filter.Constraints;
import dev.berth.request.GpuRequest;
import dev.berth.request.InvalidValueException;
import dev.berth.request.RequestKey;
import dev.berth.request.RequestParser;
import io.fabric8.kubernetes.api.model.ContainerState;
import io.fabric8.kubernetes.api.model.ContainerStatus;
import io.fabric8.kubernetes.api.model.Lifecycle;
import io.fabric8.kubernetes.api.model.LifecycleHandler;
import io.fabric8.kubernetes.api.model.ObjectMeta;
import io.fabric8.kubernetes.api.model.Pod;
import io.fabric8.kubernetes.api.model.PodCondition;
import io.fabric8.kubernetes.api.model.PodSchedulingGate;
import io.fabric8.kubernetes.api.model.PodSpec;
import io.fabric8.kubernetes.api.model.PodStatus;
import java.time.Duration;
import java.time.Instant;
import java.util.Comparator;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import java.util.Set;
import java.util.function.BiFunction;
import java.util.stream.Collectors;
import java.util.stream.Stream;
import org.slf4j.Logger;
import org.slf4j.LoggerFactory;

/** Reads a pod into a {@link PodRecord}. */
public final class PodReader {
    private static final Logger LOG = LoggerFactory.getLogger(PodReader.class);
    private static final ObjectMapper JSON = new ObjectMapper();

    private PodReader() {}

    public static PodRecord read(Pod pod) {
        PodLimits.trim(pod);
        ObjectMeta meta = pod.getMetadata();
        PodStatus status = requireNonNullElse(pod.getStatus(), new PodStatus());
        List<GpuPod.Owner> references = meta.getOwnerReferences().stream()
                .map(each -> new GpuPod.Owner(
                        each.getApiVersion(),
                        each.getKind(),
                        each.getName(),
                        each.getUid(),
                        Boolean.TRUE.equals(each.getController()),
                        Boolean.TRUE.equals(each.getBlockOwnerDeletion())))
                .toList();
        PodRecord.Phase phase = switch (requireNonNullElse(status.getPhase(), "Pending")) {
            case "Pending" -> PodRecord.Phase.Pending;
            case "Succeeded" -> PodRecord.Phase.Succeeded;
            case "Failed" -> PodRecord.Phase.Failed;
            default -> PodRecord.Phase.Running;
        };
        PodRecord.Other plain = new PodRecord.Other(
                new PodRef(
                        meta.getNamespace().intern(),
                        meta.getName(),
                        meta.getUid(),
                        ownerAmong(references).map(GpuPod.Owner::uid).orElse(null)),
                Optional.ofNullable(pod.getSpec().getNodeName()).map(String::intern),
                Optional.ofNullable(status.getNominatedNodeName()),
                phase,
                Optional.ofNullable(meta.getDeletionTimestamp()).map(Instant::parse),
                new PlacementReader(pod).info(),
                GangReader.read(meta, ownerAmong(references)));
        return RequestKey.requested(meta.getAnnotations()) ? gpuPod(pod, plain, references, status) : plain;
    }

    private static PodRecord gpuPod(Pod pod, PodRecord.Other plain, List<GpuPod.Owner> references, PodStatus status) {
        ObjectMeta meta = pod.getMetadata();
        PodSpec spec = pod.getSpec();
        Map<String, String> annotations = meta.getAnnotations();
        List<String> gates = spec.getSchedulingGates().stream()
                .map(PodSchedulingGate::getName)
                .toList();
        Optional<GpuAssignment> pin =
                gates.contains(Names.SCHEDULING_GATE) ? Optional.empty() : GpuAssignment.read(annotations);
        if (!gates.contains(Names.SCHEDULING_GATE) && pin.isEmpty()) {
            // It was created before Berth was installed.
            return plain;
        }
        Map<RequestKey, String> typed = RequestKey.read(annotations);
        GpuRequest request;
        try {
            request = RequestParser.parse(typed, RequestKey::annotation);
        } catch (InvalidValueException e) {
            LOG.warn(
                    "The pod {} got past the webhook with a bad request: {}",
                    plain.ref().qualifiedName(),
                    e.getMessage());
            return plain;
        }
        PlacementReader placement = new PlacementReader(pod);
        GpuPod.Scheduling scheduling = new GpuPod.Scheduling(
                requireNonNullElse(spec.getPriority(), 0),
                !"Never".equals(spec.getPreemptionPolicy()),
                PodAnnotation.ADOPTED.in(annotations).isPresent(),
                pin.isPresent() ? Constraints.NONE : placement.constraints(),
                placement
                        .requiredNodes()
                        .filter(_ -> pin.isEmpty())
                        .map(nodes ->
                                JSON.valueToTree(nodes.getNodeSelectorTerms()).toString())
                        .orElse("[]"),
                gates,
                PodAnnotation.CLAIM.in(annotations));
        return new GpuPod(
                plain.ref(),
                meta.getResourceVersion(),
                plain.boundTo(),
                plain.phase(),
                plain.deleteBy(),
                plain.info(),
                plain.gang(),
                request,
                typed,
                PodAnnotation.CONTAINER_GPUS
                        .in(annotations)
                        .flatMap(ContainerGpus::parse)
                        .orElse(ContainerGpus.NONE),
                QuotaScopes.of(spec, status),
                lineage(meta, references),
                scheduling,
                List.copyOf(meta.getFinalizers()),
                terminationGrace(spec),
                PodAnnotation.GRANT_EPOCH
                        .in(annotations)
                        .filter(text -> text.matches("\\d{1,18}"))
                        .map(Long::parseLong)
                        .orElse(0L),
                pin,
                PodRequests.read(annotations),
                PodAnnotation.EVICTION_CALLED_AT.in(annotations).flatMap(QueueTimes::parse),
                health(spec, status, request));
    }

    /** A pod that Berth has detached from its Job has its Node as the controller, and still belongs to that Job. */
    private static Optional<GpuPod.Owner> ownerAmong(List<GpuPod.Owner> references) {
        Optional<GpuPod.Owner> controller =
                references.stream().filter(GpuPod.Owner::controller).findFirst();
        return controller
                .filter(each -> each.kind().equals("Node"))
                .flatMap(_ -> references.stream()
                        .filter(each -> each.kind().equals("Job"))
                        .findFirst())
                .or(() -> controller);
    }

    private static GpuPod.Lineage lineage(ObjectMeta meta, List<GpuPod.Owner> references) {
        Map<String, String> annotations = meta.getAnnotations();
        Optional<GpuPod.Owner> owner = ownerAmong(references);
        String index = owner.filter(each -> each.kind().equals("StatefulSet")).isPresent()
                ? meta.getName()
                : annotations.get("batch.kubernetes.io/job-completion-index");
        String slot = owner.map(each -> meta.getNamespace() + "/" + each.uid() + (index == null ? "" : "/" + index))
                .orElse(meta.getUid());
        Instant created = Instant.parse(meta.getCreationTimestamp());
        return new GpuPod.Lineage(
                owner,
                references,
                slot,
                PodAnnotation.WORKLOAD_ID.in(annotations),
                PodAnnotation.REPLACES.in(annotations),
                created,
                QueueTimes.stamped(meta).orElse(created),
                PodAnnotation.SPEC_HASH.in(annotations),
                Stream.of(
                                "batch.kubernetes.io/job-index-failure-count",
                                "batch.kubernetes.io/job-index-ignored-failure-count")
                        .filter(key -> annotations.getOrDefault(key, "").matches("[1-9]\\d{0,8}"))
                        .collect(Collectors.toUnmodifiableMap(
                                key -> key, key -> Integer.valueOf(annotations.get(key)))));
    }

    private static Duration terminationGrace(PodSpec spec) {
        long added = Stream.concat(spec.getContainers().stream(), spec.getInitContainers().stream())
                .flatMap(container -> Optional.ofNullable(container.getLifecycle())
                        .map(Lifecycle::getPreStop)
                        .map(LifecycleHandler::getExec)
                        .flatMap(exec -> PreStopHook.waitOf(exec.getCommand()))
                        .stream())
                .mapToLong(Duration::toSeconds)
                .max()
                .orElse(0);
        return Duration.ofSeconds(
                Math.max(0, requireNonNullElse(spec.getTerminationGracePeriodSeconds(), 30L) - added));
    }

    private static GpuPod.Health health(PodSpec spec, PodStatus status, GpuRequest request) {
        BiFunction<String, String, Optional<PodCondition>> condition = (type, value) -> status.getConditions().stream()
                .filter(each -> type.equals(each.getType()) && value.equals(each.getStatus()))
                .findFirst();
        return new GpuPod.Health(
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
                        .or(() -> Optional.ofNullable(status.getMessage())),
                "OnFailure".equals(spec.getRestartPolicy()),
                Stream.concat(status.getInitContainerStatuses().stream(), status.getContainerStatuses().stream())
                        .filter(container -> request.containers().contains(container.getName()))
                        .mapToInt(container -> requireNonNullElse(container.getRestartCount(), 0))
                        .sum(),
                Stream.concat(status.getInitContainerStatuses().stream(), status.getContainerStatuses().stream())
                        .flatMap(container -> Optional.ofNullable(container.getState())
                                .map(ContainerState::getTerminated)
                                .map(end -> end.getFinishedAt())
                                .flatMap(QueueTimes::parse)
                                .stream())
                        .max(Comparator.naturalOrder()));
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
