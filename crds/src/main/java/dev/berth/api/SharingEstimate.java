package dev.berth.api;

import com.fasterxml.jackson.annotation.JsonIgnoreProperties;
import com.fasterxml.jackson.annotation.JsonPropertyDescription;
import io.fabric8.generator.annotation.Required;
import java.util.List;
import java.util.TreeMap;
import java.util.stream.Collectors;
import java.util.stream.Stream;

/** What the unmanaged pods on one model of GPU held at one time, and what they would have needed under Berth. */
@JsonIgnoreProperties(ignoreUnknown = true)
public record SharingEstimate(
        @Required @JsonPropertyDescription("The GPUs' product name.")
        String model,

        @JsonPropertyDescription("The pods.") int pods,
        @JsonPropertyDescription("The GPUs that they held.") int heldGpus,

        @JsonPropertyDescription("The GPUs on which Berth's placement fits their suggested requests.")
        int sharedGpus,

        @JsonPropertyDescription("The sum of the held GPUs' utilisation, rounded up to whole GPUs.")
        int busyGpus) {

    /** Returns the highest value of each figure for each model, in the order of the models' names. */
    public static List<SharingEstimate> highest(Stream<SharingEstimate> estimates) {
        return List.copyOf(estimates
                .collect(Collectors.toMap(SharingEstimate::model, each -> each, SharingEstimate::max, TreeMap::new))
                .values());
    }

    private SharingEstimate max(SharingEstimate other) {
        return new SharingEstimate(
                model,
                Math.max(pods, other.pods),
                Math.max(heldGpus, other.heldGpus),
                Math.max(sharedGpus, other.sharedGpus),
                Math.max(busyGpus, other.busyGpus));
    }
}
