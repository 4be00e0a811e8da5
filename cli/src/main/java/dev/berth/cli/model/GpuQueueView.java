package dev.berth.cli.model;

import com.fasterxml.jackson.databind.JsonNode;
import dev.berth.api.GpuQueueSpec;
import dev.berth.api.GpuQueueStatus;
import dev.berth.cli.text.Json;

/** The parts of a GpuQueue that the commands show. */
public record GpuQueueView(String name, GpuQueueSpec spec, GpuQueueStatus status) {
    public static GpuQueueView read(JsonNode object) {
        return new GpuQueueView(
                object.at("/metadata/name").asText(),
                Json.read(object.path("spec"), GpuQueueSpec.class),
                Json.read(object.path("status"), GpuQueueStatus.class));
    }
}
