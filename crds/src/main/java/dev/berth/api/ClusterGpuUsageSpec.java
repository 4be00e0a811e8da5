package dev.berth.api;

import static java.util.Objects.requireNonNullElse;

import com.fasterxml.jackson.annotation.JsonIgnoreProperties;
import com.fasterxml.jackson.annotation.JsonInclude;
import com.fasterxml.jackson.annotation.JsonPropertyDescription;
import dev.berth.usage.UsageTable;
import java.util.List;
import java.util.Map;

@JsonInclude(JsonInclude.Include.NON_EMPTY)
@JsonIgnoreProperties(ignoreUnknown = true)
public record ClusterGpuUsageSpec(
        @JsonPropertyDescription(UsageTable.FORMAT) String rows,

        @JsonPropertyDescription("For each node, the number of its latest batch that the rows include.")
        Map<String, Long> included,

        @JsonPropertyDescription(
                "For each model on the nodes that Berth only watches, the day's highest value of each figure.")
        List<SharingEstimate> trial) {
    public static final ClusterGpuUsageSpec NONE = new ClusterGpuUsageSpec("", Map.of(), List.of());

    public ClusterGpuUsageSpec {
        rows = requireNonNullElse(rows, "");
        included = requireNonNullElse(included, Map.of());
        trial = requireNonNullElse(trial, List.of());
    }
}
