package dev.berth.api;

import static java.util.Objects.requireNonNullElse;

import com.fasterxml.jackson.annotation.JsonIgnoreProperties;
import com.fasterxml.jackson.annotation.JsonInclude;
import com.fasterxml.jackson.annotation.JsonPropertyDescription;
import com.fasterxml.jackson.databind.annotation.JsonDeserialize;
import io.fabric8.kubernetes.api.model.IntOrString;
import java.util.List;

@JsonInclude(JsonInclude.Include.NON_EMPTY)
@JsonIgnoreProperties(ignoreUnknown = true)
public record GpuCordons(
        @JsonPropertyDescription("As in the GpuNode's spec.") @JsonDeserialize(contentUsing = WideIntOrString.class)
        List<IntOrString> cordonedGpus,

        @JsonPropertyDescription("As in the GpuNode's spec.")
        List<String> drainedGpus) {
    public static final GpuCordons NONE = new GpuCordons(List.of(), List.of());

    public GpuCordons {
        cordonedGpus = requireNonNullElse(cordonedGpus, List.of());
        drainedGpus = requireNonNullElse(drainedGpus, List.of());
    }

    public static GpuCordons of(GpuNodeSpec spec) {
        return new GpuCordons(spec.cordonedGpus(), spec.drainedGpus());
    }

    /** A spec that holds nothing but these cordons. */
    public GpuNodeSpec asSpec() {
        return new GpuNodeSpec(
                List.of(), null, null, false, List.of(), cordonedGpus, drainedGpus, List.of(), false, List.of());
    }
}
