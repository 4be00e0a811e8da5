package dev.berth.api;

import static java.util.Objects.requireNonNullElse;

import com.fasterxml.jackson.annotation.JsonIgnoreProperties;
import com.fasterxml.jackson.annotation.JsonInclude;
import com.fasterxml.jackson.annotation.JsonPropertyDescription;
import com.fasterxml.jackson.databind.annotation.JsonDeserialize;
import io.fabric8.generator.annotation.Default;
import io.fabric8.generator.annotation.Max;
import io.fabric8.generator.annotation.Min;
import io.fabric8.kubernetes.api.model.IntOrString;
import io.fabric8.kubernetes.api.model.LabelSelector;
import io.soabase.recordbuilder.core.RecordBuilder;
import java.util.List;
import java.util.Map;
import org.jspecify.annotations.Nullable;

/** Amounts are in GPUs. A grant counts as its fraction of its GPU's usable memory. */
@JsonInclude(JsonInclude.Include.NON_EMPTY)
@JsonIgnoreProperties(ignoreUnknown = true)
@RecordBuilder
public record GpuQueueSpec(
        @JsonPropertyDescription("The namespaces whose work is in this queue. A queue that has children has none.")
        List<String> namespaces,

        @JsonPropertyDescription("A label selector for further namespaces. An empty selector matches all.") @Nullable
        LabelSelector namespaceSelector,

        @JsonPropertyDescription("The GpuQueue whose share this one is a part of.") @Nullable
        String parent,

        @JsonPropertyDescription(
                "The GPUs that it can always have, such as 4 or 0.5. If this is set, its work that cannot be preempted must fit in it. Default: 0, or the sum of its children's.")
        @Min(0)
        @Max(MAX_GPUS)
        @Nullable
        Double guarantee,

        @JsonPropertyDescription("The most GPUs that it may hold. Default: no limit.") @Min(0) @Max(MAX_GPUS) @Nullable
        Double limit,

        @JsonPropertyDescription(
                "Its part of the GPUs that the guarantees leave over. With 0 it borrows only what nobody else wants.")
        @Default("1")
        @Min(0)
        @Max(MAX_GPUS)
        @Nullable
        Double weight,

        @JsonPropertyDescription(
                "A guarantee and a limit for single GPU models, which are named as in berth.dev/gpu-models.")
        Map<String, Model> models,

        @JsonPropertyDescription(
                "Its work is not reclaimed before it has run this long, such as 5m. Default: its parent's, else 0.")
        @Nullable
        @JsonDeserialize(using = WideIntOrString.class)
        IntOrString minRuntime,

        @JsonPropertyDescription(
                "The idle time-out of its pods that state none, such as 1h. Default: its parent's, else never.")
        @Nullable
        @JsonDeserialize(using = WideIntOrString.class)
        IntOrString idleTimeout) {

    static final int MAX_GPUS = 1_000_000;

    public GpuQueueSpec {
        namespaces = requireNonNullElse(namespaces, List.of());
        models = requireNonNullElse(models, Map.of());
    }

    @JsonInclude(JsonInclude.Include.NON_NULL)
    @JsonIgnoreProperties(ignoreUnknown = true)
    public record Model(
            @JsonPropertyDescription("The GPUs of this model that it can always have.") @Min(0) @Max(MAX_GPUS) @Nullable
            Double guarantee,

            @JsonPropertyDescription("The most GPUs of this model that it may hold.") @Min(0) @Max(MAX_GPUS) @Nullable
            Double limit) {}
}
