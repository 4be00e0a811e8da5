package dev.berth.api;

import static java.util.Objects.requireNonNullElse;

import com.fasterxml.jackson.annotation.JsonIgnoreProperties;
import com.fasterxml.jackson.annotation.JsonInclude;
import com.fasterxml.jackson.annotation.JsonPropertyDescription;
import java.util.Map;

@JsonInclude(JsonInclude.Include.NON_EMPTY)
@JsonIgnoreProperties(ignoreUnknown = true)
public record GpuUsageSpec(
        @JsonPropertyDescription("The rows of each day, in the format of a ClusterGpuUsage.")
        Map<String, String> days) {
    public GpuUsageSpec {
        days = requireNonNullElse(days, Map.of());
    }
}
