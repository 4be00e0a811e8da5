package dev.berth.operator.webhook;

import com.fasterxml.jackson.databind.JsonNode;
import dev.berth.request.NamespaceKey;
import java.util.List;
import java.util.Map;
import java.util.stream.Collectors;

/** Refuses a Namespace's annotation or label that is meant for Berth and would not work. */
final class NamespaceAdmission {
    private NamespaceAdmission() {}

    /** Only what this write changes is checked, so a mistake that is already stored blocks no other edit. */
    static WebhookRequest.Answer namespace(WebhookRequest review) {
        List<String> problems =
                NamespaceKey.problems(changed(review, "/metadata/annotations"), changed(review, "/metadata/labels"));
        return problems.isEmpty() ? WebhookRequest.Allow.AS_IS : new WebhookRequest.Deny(String.join("; ", problems));
    }

    private static Map<String, String> changed(WebhookRequest review, String path) {
        JsonNode before = review.oldObject().at(path);
        return review.object()
                .at(path)
                .propertyStream()
                .filter(entry -> !entry.getValue().equals(before.path(entry.getKey())))
                .collect(Collectors.toMap(
                        Map.Entry::getKey, entry -> entry.getValue().asText()));
    }
}
