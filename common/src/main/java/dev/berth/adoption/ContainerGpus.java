package dev.berth.adoption;

import com.fasterxml.jackson.core.JsonProcessingException;
import com.fasterxml.jackson.databind.JsonNode;
import com.fasterxml.jackson.databind.ObjectMapper;
import com.fasterxml.jackson.databind.node.ObjectNode;
import dev.berth.api.PodAnnotation;
import dev.berth.request.InvalidValueException;
import dev.berth.request.Vram;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import java.util.Set;
import java.util.TreeMap;
import java.util.stream.Collectors;

/**
 * What a pod's containers asked for in GPU limits, before the webhook set those to zero. It is stored in
 * {@link PodAnnotation#CONTAINER_GPUS}.
 *
 * @param totals the pod's limits by resource name, added up as a ResourceQuota adds them
 */
public record ContainerGpus(Map<String, Long> totals, List<Part> parts) {
    public static final ContainerGpus NONE = new ContainerGpus(Map.of(), List.of());

    private static final ObjectMapper JSON = new ObjectMapper();

    /**
     * One container's part of the pod's grant.
     *
     * @param gpus positions in the grant's list of GPUs
     * @param vram its memory on each of them; a percentage is of the grant
     */
    public record Part(String container, Map<String, Long> limits, List<Integer> gpus, Vram vram) {}

    /** Reads the annotation from a pod's JSON. */
    public static Optional<ContainerGpus> of(JsonNode pod) {
        return Optional.ofNullable(pod.at("/metadata/annotations").get(PodAnnotation.CONTAINER_GPUS.key()))
                .flatMap(text -> parse(text.asText()));
    }

    /** Empty unless the text is well formed. */
    public static Optional<ContainerGpus> parse(String text) {
        try {
            JsonNode stored = JSON.readTree(text);
            List<Part> parts = stored.path("containers")
                    .valueStream()
                    .map(part -> new Part(
                            part.path("name").asText(),
                            amounts(part.path("limits")),
                            part.path("gpus").valueStream().map(JsonNode::asInt).toList(),
                            Vram.parse(part.path("vram").asText())))
                    .toList();
            return Optional.of(new ContainerGpus(amounts(stored.path("totals")), parts))
                    .filter(_ -> !parts.isEmpty());
        } catch (JsonProcessingException | InvalidValueException e) {
            return Optional.empty();
        }
    }

    public String text() {
        ObjectNode stored = JSON.createObjectNode();
        new TreeMap<>(totals).forEach(stored.putObject("totals")::put);
        for (Part part : parts) {
            ObjectNode container =
                    stored.withArrayProperty("containers").addObject().put("name", part.container());
            new TreeMap<>(part.limits()).forEach(container.putObject("limits")::put);
            part.gpus().forEach(container.putArray("gpus")::add);
            container.put("vram", part.vram().text());
        }
        return stored.toString();
    }

    public List<String> containers() {
        return parts.stream().map(Part::container).toList();
    }

    /**
     * The parts into which a grant of so many GPUs is divided. There are none, and each GPU container gets the whole
     * grant, if there is only one container or if the request does not agree with these parts.
     */
    public List<Part> divide(int gpus, List<String> gpuContainers) {
        boolean divided = parts.size() > 1
                && parts.size() == gpuContainers.size()
                && Set.copyOf(containers()).equals(Set.copyOf(gpuContainers))
                && parts.stream()
                        .allMatch(part -> !part.gpus().isEmpty()
                                && part.gpus().stream().allMatch(index -> index >= 0 && index < gpus));
        return divided ? parts : List.of();
    }

    /** The annotation that holds the mark's value for the part at this position. A container's name may be too long for a key. */
    public static String keyOf(PodAnnotation mark, int part) {
        return mark.key() + "." + part;
    }

    private static Map<String, Long> amounts(JsonNode stored) {
        return stored.propertyStream()
                .collect(Collectors.toUnmodifiableMap(entry -> entry.getKey().intern(), entry ->
                        (long) Math.max(0, entry.getValue().asInt())));
    }
}
