package dev.berth.operator.webhook;

import com.fasterxml.jackson.databind.JsonNode;
import com.fasterxml.jackson.databind.node.ObjectNode;
import java.util.List;
import java.util.Map;

/**
 * The request of an AdmissionReview.
 *
 * @param object on a deletion, the object as it is stored
 * @param oldObject missing on a create
 */
public record WebhookRequest(String namespace, String user, ObjectNode object, JsonNode oldObject, boolean dryRun) {
    /** The webhook's answer to a request. */
    public sealed interface Answer {}

    /** {@code changes} holds new values by their JSON pointer. */
    public record Allow(Map<String, JsonNode> changes, List<String> warnings) implements Answer {
        static final Allow AS_IS = new Allow(Map.of(), List.of());
    }

    public record Deny(String message, int code) implements Answer {
        Deny(String message) {
            this(message, 400);
        }
    }
}
