package dev.berth.api;

import static java.util.Objects.requireNonNullElse;

import com.fasterxml.jackson.annotation.JsonIgnoreProperties;
import com.fasterxml.jackson.annotation.JsonInclude;
import com.fasterxml.jackson.annotation.JsonPropertyDescription;
import io.fabric8.generator.annotation.Required;
import java.util.List;

/** A pod that got its GPUs from a device plugin or a DRA driver, and not from Berth. */
@JsonInclude(JsonInclude.Include.NON_EMPTY)
@JsonIgnoreProperties(ignoreUnknown = true)
public record UnmanagedPod(
        @Required @JsonPropertyDescription("The pod.") PodRef pod,

        @Required @JsonPropertyDescription("Its controller, such as Deployment/chat, or else Pod/NAME.")
        String workload,

        @JsonPropertyDescription("Its GPUs. The pods on one GPU count as holding equal parts of it.")
        List<GrantAnswer.Use> gpus,

        @JsonPropertyDescription(
                "UUIDs of those of its GPUs on which it has no process. They are empty GPUs that make up its limit of nvidia.com/gpu, and it may really hold other empty ones.")
        List<String> presumedGpus) {
    public UnmanagedPod {
        gpus = requireNonNullElse(gpus, List.of());
        presumedGpus = requireNonNullElse(presumedGpus, List.of());
    }

    /** Returns this without its measurements. */
    public UnmanagedPod withoutUse() {
        return new UnmanagedPod(
                pod,
                workload,
                gpus.stream()
                        .map(use -> new GrantAnswer.Use(use.uuid(), use.vramMiB(), 0))
                        .toList(),
                presumedGpus);
    }
}
