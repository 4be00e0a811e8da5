package dev.berth.adoption;

import com.fasterxml.jackson.databind.JsonNode;
import com.fasterxml.jackson.databind.node.ArrayNode;
import com.fasterxml.jackson.databind.node.JsonNodeFactory;
import com.fasterxml.jackson.databind.node.ObjectNode;

/** The requirement that ties a pod to one node. It is the last one in each term of the pod's required node affinity. */
public final class NodePin {
    public static final String TERMS =
            "/affinity/nodeAffinity/requiredDuringSchedulingIgnoredDuringExecution/nodeSelectorTerms";

    private NodePin() {}

    public static void add(ObjectNode spec, String node) {
        ArrayNode terms = spec.withArray(TERMS);
        if (terms.isEmpty()) {
            terms.addObject();
        }
        terms.forEach(term -> term.withArrayProperty("matchFields").add(requirement(node)));
    }

    /** Leaves the affinity as it was before the pin, and returns whether there was one. */
    public static boolean remove(ObjectNode spec, String node) {
        boolean found = false;
        boolean onlyThePin = false;
        for (JsonNode term : spec.at(TERMS)) {
            if (term.path("matchFields") instanceof ArrayNode fields
                    && requirement(node).equals(fields.get(fields.size() - 1))) {
                fields.remove(fields.size() - 1);
                if (fields.isEmpty()) {
                    ((ObjectNode) term).remove("matchFields");
                }
                found = true;
                onlyThePin = term.isEmpty();
            }
        }
        if (onlyThePin) {
            // An empty term would match no node.
            spec.withObject("/affinity/nodeAffinity").remove("requiredDuringSchedulingIgnoredDuringExecution");
        }
        return found;
    }

    private static ObjectNode requirement(String node) {
        ObjectNode requirement = JsonNodeFactory.instance
                .objectNode()
                .put("key", "metadata.name")
                .put("operator", "In");
        requirement.putArray("values").add(node);
        return requirement;
    }
}
