package dev.berth.adoption;

import com.fasterxml.jackson.databind.JsonNode;
import java.util.List;
import java.util.stream.Stream;

/**
 * Tells what a pod's author wrote from what admission has added since. The API server records the author's fields in
 * {@code managedFields} before it runs any admission plugin or webhook. A template has no such record, and is all the
 * author's.
 */
public final class AuthoredFields {
    private final List<JsonNode> specs;

    public AuthoredFields(JsonNode pod) {
        specs = pod.at("/metadata/managedFields")
                .valueStream()
                .map(entry -> entry.at("/fieldsV1/f:spec"))
                .filter(spec -> spec.has("f:containers"))
                .toList();
    }

    public boolean hasContainer(String name) {
        return specs.isEmpty() || fieldsOf(name).anyMatch(JsonNode::isObject);
    }

    boolean hasLimit(String container, String resource) {
        return specs.isEmpty()
                || fieldsOf(container)
                        .anyMatch(fields -> fields.at("/f:resources/f:limits").has("f:" + resource));
    }

    private Stream<JsonNode> fieldsOf(String container) {
        return specs.stream()
                .flatMap(spec -> Stream.of(spec.path("f:containers"), spec.path("f:initContainers")))
                .map(containers -> containers.path("k:{\"name\":\"" + container + "\"}"));
    }
}
