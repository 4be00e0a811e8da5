package dev.berth.api;

import static java.util.Objects.requireNonNullElse;

import com.fasterxml.jackson.annotation.JsonIgnoreProperties;
import com.fasterxml.jackson.annotation.JsonInclude;
import com.fasterxml.jackson.annotation.JsonPropertyDescription;
import io.fabric8.kubernetes.api.model.Condition;
import java.util.List;
import org.jspecify.annotations.Nullable;

@JsonInclude(JsonInclude.Include.NON_EMPTY)
@JsonIgnoreProperties(ignoreUnknown = true)
public record GpuQueueStatus(
        @JsonPropertyDescription("The GPUs that its work holds, its children's included.")
        double usedGpus,

        @JsonPropertyDescription(
                "The GPUs that it would hold if the cluster were divided now among the queues that want them.")
        double fairShareGpus,

        @JsonPropertyDescription("Its pods that wait for a grant.")
        int waiting,

        @JsonPropertyDescription(
                "The GPUs that it has held beyond its guarantee, as an average with a half-life of one day.")
        double recentlyBorrowedGpus,

        @JsonPropertyDescription("The namespaces that are in it now, up to 1,000.")
        List<String> namespaces,

        @JsonPropertyDescription(
                "Ready: the queue is in force as it is written. GuaranteeCovered: the cluster has enough GPUs for the guarantees.")
        List<Condition> conditions,

        @JsonPropertyDescription("The generation that this status describes.") @Nullable
        Long observedGeneration) {

    public static final GpuQueueStatus NONE = new GpuQueueStatus(0, 0, 0, 0, List.of(), List.of(), null);

    public GpuQueueStatus {
        namespaces = requireNonNullElse(namespaces, List.of());
        conditions = requireNonNullElse(conditions, List.of());
    }
}
