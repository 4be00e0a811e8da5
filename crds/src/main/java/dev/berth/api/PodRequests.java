package dev.berth.api;

import com.fasterxml.jackson.core.JsonProcessingException;
import com.fasterxml.jackson.databind.JsonNode;
import com.fasterxml.jackson.databind.ObjectMapper;
import java.time.Duration;
import java.time.Instant;
import java.util.HashMap;
import java.util.Map;
import java.util.Optional;
import org.jspecify.annotations.Nullable;

/**
 * What Berth asks of a pod. The agent signals only after it has seen one of these, or the pod's deletion.
 *
 * @param signalAt the earliest time for the signal in epoch milliseconds, or {@link #AT_ONCE} or {@link #HELD}
 */
public record PodRequests(Optional<CheckpointRequest> checkpoint, Optional<EvictionRequest> eviction, long signalAt) {
    public static final PodRequests NONE = new PodRequests(Optional.empty(), Optional.empty());
    public static final long AT_ONCE = 0;

    /** One rank's signal can make all the others exit, so none goes out until every pod of a gang has its request. */
    public static final long HELD = -1;

    /** The furthest ahead that the operator sets a signal. To a node that sees it further ahead, its own clock is wrong. */
    public static final Duration LONGEST_SIGNAL_DELAY = Duration.ofSeconds(30);

    private static final ObjectMapper JSON = new ObjectMapper();

    public PodRequests(Optional<CheckpointRequest> checkpoint, Optional<EvictionRequest> eviction) {
        this(checkpoint, eviction, AT_ONCE);
    }

    public static PodRequests of(CheckpointRequest checkpoint) {
        return new PodRequests(Optional.of(checkpoint), Optional.empty());
    }

    public static PodRequests of(EvictionRequest eviction) {
        return new PodRequests(Optional.empty(), Optional.of(eviction));
    }

    /** Reads the annotations of a pod. An annotation that is not well formed asks for nothing. */
    public static PodRequests read(Map<String, String> annotations) {
        PodRequests requests = readRequests(annotations);
        return PodAnnotation.SIGNAL_AT
                .in(annotations)
                .filter(text -> !requests.isEmpty() && text.matches("-1|\\d{1,18}"))
                .map(text -> requests.withSignalAt(Long.parseLong(text)))
                .orElse(requests);
    }

    private static PodRequests readRequests(Map<String, String> annotations) {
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
        annotations.put(PodAnnotation.SIGNAL_AT.key(), signalAt == AT_ONCE ? null : Long.toString(signalAt));
        return annotations;
    }

    public boolean isHeld() {
        return signalAt == HELD;
    }

    public PodRequests withSignalAt(long time) {
        return new PodRequests(checkpoint, eviction, time);
    }

    /** The same request, to be signalled at this time and waited for until that deadline. */
    public PodRequests release(long time, long deadline) {
        return new PodRequests(
                checkpoint.map(each -> new CheckpointRequest(
                        each.id(),
                        each.cause(),
                        each.detail(),
                        deadline,
                        each.closed(),
                        each.jobFinalizerRemoved(),
                        each.restarts())),
                eviction.map(each -> new EvictionRequest(
                        each.id(), each.cause(), each.detail(), deadline, each.jobFinalizerRemoved())),
                time);
    }

    public boolean isSignalDue(Instant now) {
        long ahead = signalAt - now.toEpochMilli();
        return ahead <= 0 || ahead > LONGEST_SIGNAL_DELAY.toMillis();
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
