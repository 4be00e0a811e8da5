package dev.berth.operator.cache;

import com.fasterxml.jackson.databind.JsonNode;
import com.fasterxml.jackson.databind.node.ObjectNode;
import java.util.ArrayList;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import java.util.stream.Stream;

/**
 * Keeps the {@code minDomains} of a pod's topology spread constraints in an annotation, where only Berth applies them.
 * kube-scheduler counts domains among the nodes that a pod's node affinity allows. For a pinned pod it would find one
 * domain, which is too few, and refuse pods that keep the constraint.
 */
public final class MinDomains {
    /** Such as {@code topology.kubernetes.io/zone=3}. Unlike Berth's other annotations, it stays on a pod that is restored. */
    public static final String ANNOTATION = "scheduling.berth.dev/min-domains";

    private MinDomains() {}

    /** Doing this twice changes nothing more. An invalid value stays in the spec, for the API server to refuse. */
    public static void moveToAnnotation(ObjectNode pod) {
        List<String> entries = new ArrayList<>();
        for (JsonNode constraint : pod.at("/spec/topologySpreadConstraints")) {
            int minDomains = constraint.path("minDomains").asInt();
            if (minDomains > 1
                    && constraint.path("whenUnsatisfiable").asText().equals("DoNotSchedule")
                    && !constraint.path("nodeAffinityPolicy").asText().equals("Ignore")) {
                ((ObjectNode) constraint).remove("minDomains");
                entries.add(constraint.path("topologyKey").asText() + "=" + minDomains);
            }
        }
        if (!entries.isEmpty()) {
            ObjectNode annotations = pod.withObject("/metadata/annotations");
            if (annotations.has(ANNOTATION)) {
                entries.add(annotations.path(ANNOTATION).asText());
            }
            annotations.put(ANNOTATION, String.join(",", entries));
        }
    }

    static Optional<Integer> read(Map<String, String> annotations, String topologyKey) {
        return Stream.of(annotations.getOrDefault(ANNOTATION, "").split(","))
                .filter(entry -> entry.startsWith(topologyKey + "="))
                .map(entry -> entry.substring(topologyKey.length() + 1))
                .filter(number -> number.matches("\\d{1,9}"))
                .map(Integer::valueOf)
                .findFirst();
    }
}
