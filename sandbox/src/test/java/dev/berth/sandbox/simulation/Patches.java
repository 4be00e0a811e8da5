package dev.berth.sandbox.simulation;

import com.fasterxml.jackson.core.JsonPointer;
import com.fasterxml.jackson.databind.JsonNode;
import com.fasterxml.jackson.databind.node.ArrayNode;
import com.fasterxml.jackson.databind.node.ObjectNode;

/** JSON merge patches (RFC 7386) and JSON patches (RFC 6902). Both change their target. */
final class Patches {
    private Patches() {}

    static void merge(ObjectNode target, JsonNode patch) {
        patch.forEachEntry((key, value) -> {
            if (value.isNull()) {
                target.remove(key);
            } else if (value.isObject()) {
                merge(target.path(key) instanceof ObjectNode child ? child : target.putObject(key), value);
            } else {
                target.set(key, value.deepCopy());
            }
        });
    }

    /** Returns false if a test fails or a path does not exist. */
    static boolean apply(ObjectNode target, JsonNode operations) {
        return operations.valueStream().allMatch(operation -> applyOne(target, operation));
    }

    private static boolean applyOne(ObjectNode target, JsonNode operation) {
        JsonPointer path = JsonPointer.compile(operation.path("path").asText());
        JsonNode value = operation.path("value").deepCopy();
        boolean exists = !target.at(path).isMissingNode();
        return switch (operation.path("op").asText()) {
            case "test" -> target.at(path).equals(value);
            case "add" -> add(target.at(path.head()), path.last(), value);
            case "remove" -> exists && remove(target.at(path.head()), path.last());
            case "replace" ->
                exists
                        && remove(target.at(path.head()), path.last())
                        && add(target.at(path.head()), path.last(), value);
            default -> throw new IllegalArgumentException("The simulation does not know the operation " + operation);
        };
    }

    private static boolean add(JsonNode parent, JsonPointer last, JsonNode value) {
        switch (parent) {
            case ObjectNode object -> object.set(last.getMatchingProperty(), value);
            case ArrayNode array when last.getMatchingProperty().equals("-") -> array.add(value);
            case ArrayNode array
            when last.getMatchingIndex() <= array.size() -> array.insert(last.getMatchingIndex(), value);
            default -> {
                return false;
            }
        }
        return true;
    }

    private static boolean remove(JsonNode parent, JsonPointer last) {
        JsonNode removed = parent instanceof ArrayNode array
                ? array.remove(last.getMatchingIndex())
                : ((ObjectNode) parent).remove(last.getMatchingProperty());
        return removed != null;
    }
}
