package dev.berth.adoption;

import com.fasterxml.jackson.databind.JsonNode;
import java.util.stream.Stream;

/** Finds the containers in a pod's JSON. */
public final class Containers {
    private Containers() {}

    /** The containers, and then the init containers. */
    public static Stream<JsonNode> of(JsonNode spec) {
        return Stream.concat(
                spec.path("containers").valueStream(),
                spec.path("initContainers").valueStream());
    }
}
