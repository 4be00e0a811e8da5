package dev.berth.api;

import static java.util.Objects.requireNonNullElse;

import com.fasterxml.jackson.annotation.JsonIgnoreProperties;
import com.fasterxml.jackson.annotation.JsonInclude;
import com.fasterxml.jackson.annotation.JsonPropertyDescription;
import java.util.List;
import org.jspecify.annotations.Nullable;

@JsonInclude(JsonInclude.Include.NON_EMPTY)
@JsonIgnoreProperties(ignoreUnknown = true)
public record GpuNodeHistorySpec(
        @JsonPropertyDescription("The GpuNode's last cordons and drains. A node that returns starts with them.")
        GpuCordons cordons,

        @JsonPropertyDescription("All the energy that the node has used.")
        NodeEnergy energy,

        @JsonPropertyDescription("The last reading of the GpuNode. Usage is counted from here on.") @Nullable
        UsageReading reading,

        @JsonPropertyDescription("The number of the latest batch.")
        long sequence,

        @JsonPropertyDescription("Usage up to that reading which its day's ClusterGpuUsage may not include yet.")
        List<Batch> batches,

        @JsonPropertyDescription(
                "Only in removed-nodes.berth.dev: the UID of the history that was merged into it last. If that still exists, it no longer counts.")
        @Nullable
        String mergedUid) {
    public static final GpuNodeHistorySpec NONE =
            new GpuNodeHistorySpec(GpuCordons.NONE, NodeEnergy.NONE, null, 0, List.of(), null);

    public GpuNodeHistorySpec {
        cordons = requireNonNullElse(cordons, GpuCordons.NONE);
        energy = requireNonNullElse(energy, NodeEnergy.NONE);
        batches = requireNonNullElse(batches, List.of());
    }

    @JsonIgnoreProperties(ignoreUnknown = true)
    public record Batch(
            @JsonPropertyDescription("It rises with each batch of the node.")
            long sequence,

            @JsonPropertyDescription("The day in UTC.") String day,

            @JsonPropertyDescription("In the format of a ClusterGpuUsage.")
            String rows) {}
}
