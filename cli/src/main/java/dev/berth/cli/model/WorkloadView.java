package dev.berth.cli.model;

import static java.util.Objects.requireNonNullElse;

import com.fasterxml.jackson.databind.JsonNode;
import dev.berth.api.GpuWorkloadSpec;
import dev.berth.api.GpuWorkloadStatus;
import dev.berth.api.Names;
import dev.berth.api.PodAnnotation;
import dev.berth.api.WorkloadState;
import dev.berth.cli.text.Json;
import dev.berth.request.GpuRequest;
import dev.berth.request.InvalidValueException;
import dev.berth.request.RequestKey;
import dev.berth.request.RequestParser;
import java.time.DateTimeException;
import java.time.Instant;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.Optional;

/**
 * The parts of a GpuWorkload that the commands show.
 *
 * @param queuedAt when it entered the queue, as far as the object itself tells
 */
public record WorkloadView(
        String namespace,
        String name,
        String uid,
        long generation,
        Instant queuedAt,
        Optional<String> mirroredPodUid,
        GpuWorkloadSpec spec,
        GpuWorkloadStatus status) {

    public static WorkloadView read(JsonNode object) {
        JsonNode meta = object.path("metadata");
        return new WorkloadView(
                meta.path("namespace").asText(),
                meta.path("name").asText(),
                meta.path("uid").asText(),
                meta.path("generation").asLong(),
                queuedAt(object),
                meta.path("labels").path(Names.MIRROR_LABEL).asOptional().map(JsonNode::asText),
                Json.read(object.path("spec"), GpuWorkloadSpec.class),
                Json.read(object.path("status"), GpuWorkloadStatus.class));
    }

    /** The age that Berth has stamped on a pod or a GpuWorkload, else its creation. */
    public static Instant queuedAt(JsonNode object) {
        try {
            return Instant.parse(object.at("/metadata/annotations")
                    .path(PodAnnotation.QUEUED_AT.key())
                    .asText());
        } catch (DateTimeException _) {
            return Instant.parse(object.at("/metadata/creationTimestamp").asText());
        }
    }

    public boolean mirror() {
        return mirroredPodUid.isPresent();
    }

    /** A mirror's label names its pod before its status does. */
    public Optional<String> podUid() {
        return mirroredPodUid.or(() -> Optional.ofNullable(status.podUid()));
    }

    public String qualifiedName() {
        return namespace + "/" + name;
    }

    public WorkloadState state() {
        return requireNonNullElse(status.state(), WorkloadState.Queued);
    }

    /** Whether its pod is frozen, and has a place in the queue. */
    public boolean awaitsThaw() {
        return state() == WorkloadState.Frozen && status.queuedAt() != null;
    }

    public String reason() {
        return requireNonNullElse(status.reason(), "Pending");
    }

    public String message() {
        return requireNonNullElse(
                status.message(), "The operator has not looked at it yet; if that lasts, run kubectl berth doctor.");
    }

    /** Returns whether the status describes the present spec. */
    public boolean observed() {
        return requireNonNullElse(status.observedGeneration(), 0L) >= generation;
    }

    public int priority() {
        return requireNonNullElse(
                status.priority(), requireNonNullElse(spec.priority(), 0L).intValue());
    }

    /** Empty if the spec got past the webhook with a mistake. */
    public Optional<GpuRequest> request() {
        try {
            return Optional.of(RequestParser.parse(spec.request(), RequestKey::field));
        } catch (InvalidValueException _) {
            return Optional.empty();
        }
    }

    public static Map<String, WorkloadView> byPodUid(List<WorkloadView> workloads) {
        Map<String, WorkloadView> byUid = new HashMap<>();
        workloads.forEach(workload -> workload.podUid().ifPresent(uid -> byUid.put(uid, workload)));
        return byUid;
    }
}
