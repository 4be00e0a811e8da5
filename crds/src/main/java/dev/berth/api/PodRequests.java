package dev.berth.api;

import com.fasterxml.jackson.core.JsonProcessingException;
import com.fasterxml.jackson.databind.JsonNode;
import com.fasterxml.jackson.databind.ObjectMapper;
import java.util.HashMap;
import java.util.Map;
import java.util.Optional;
import org.jspecify.annotations.Nullable;

/** What Berth asks of a pod. The agent signals only after it has seen one of these, or the pod's deletion. */
public record PodRequests(Optional<CheckpointRequest> checkpoint, Optional<EvictionRequest> eviction) {
    public static final PodRequests NONE = new PodRequests(Optional.empty(), Optional.empty());

    private static final ObjectMapper JSON = new ObjectMapper();

    public static PodRequests of(CheckpointRequest checkpoint) {
        return new PodRequests(Optional.of(checkpoint), Optional.empty());
    }

    public static PodRequests of(EvictionRequest eviction) {
        return new PodRequests(Optional.empty(), Optional.of(eviction));
    }

    /** Reads the annotations of a pod. An annotation that is not well formed asks for nothing. */
    public static PodRequests read(Map<String, String> annotations) {
        try {
            Optional<String> eviction = PodAnnotation.DISPLACEMENT.in(annotations);
            if (eviction.isPresent()) {
                return migrate(JSON.readTree(eviction.get()));
            }
            Optional<String> checkpoint = PodAnnotation.PENDING_CHECKPOINT.in(annotations);
            return checkpoint.isEmpty()
                    ? NONE
                    : new PodRequests(
                            Optional.ofNullable(JSON.readValue(checkpoint.get(), CheckpointRequest.class)),
                            Optional.empty());
        } catch (JsonProcessingException e) {
            return NONE;
        }
    }

    /** Release 0.1.0 stored both requests in the eviction's annotation, and told them apart by two fields. */
    private static PodRequests migrate(JsonNode stored) throws JsonProcessingException {
        EvictionRequest request = JSON.treeToValue(stored, EvictionRequest.class);
        if (request == null) {
            return NONE;
        }
        boolean cancelled = stored.path("cancelled").asBoolean();
        return cancelled || request.cause() == DisruptionCause.CheckpointRequested
                ? of(new CheckpointRequest(
                        request.id(),
                        request.cause(),
                        request.detail(),
                        request.deadline(),
                        cancelled,
                        request.jobFinalizerRemoved(),
                        0))
                : of(request);
    }

    /** The annotations for a merge patch, in which null removes a key. */
    public Map<String, @Nullable String> annotations() {
        Map<String, @Nullable String> annotations = new HashMap<>();
        annotations.put(PodAnnotation.PENDING_CHECKPOINT.key(), toJson(checkpoint));
        annotations.put(PodAnnotation.DISPLACEMENT.key(), toJson(eviction));
        return annotations;
    }

    public boolean isEmpty() {
        return checkpoint.isEmpty() && eviction.isEmpty();
    }

    public Optional<String> id() {
        return eviction.map(EvictionRequest::id).or(() -> checkpoint.map(CheckpointRequest::id));
    }

    public Optional<DisruptionCause> cause() {
        return eviction.map(EvictionRequest::cause).or(() -> checkpoint.map(CheckpointRequest::cause));
    }

    public Optional<String> detail() {
        return eviction.map(EvictionRequest::detail).or(() -> checkpoint.map(CheckpointRequest::detail));
    }

    public boolean jobFinalizerRemoved() {
        return eviction.map(EvictionRequest::jobFinalizerRemoved)
                .or(() -> checkpoint.map(CheckpointRequest::jobFinalizerRemoved))
                .orElse(false);
    }

    private static @Nullable String toJson(Optional<?> request) {
        return request.map(each -> JSON.valueToTree(each).toString()).orElse(null);
    }
}
