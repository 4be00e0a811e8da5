package dev.berth.cli.model;

import com.fasterxml.jackson.databind.JsonNode;
import dev.berth.api.GpuNodeSpec;
import dev.berth.api.GpuNodeStatus;
import dev.berth.api.GpuStatus;
import dev.berth.api.GrantAnswer;
import dev.berth.api.PodRef;
import dev.berth.cli.text.Json;
import dev.berth.request.Text;
import java.util.List;
import java.util.stream.Collectors;

/** A GpuNode. */
public record Machine(String name, String uid, long generation, GpuNodeSpec spec, GpuNodeStatus status, Meters meters) {
    /** One pod's grant on one GPU. */
    public record Tenant(GrantAnswer grant, GrantAnswer.Use use) {
        public PodRef pod() {
            return grant.pod();
        }

        public long bookedMiB() {
            return Math.max(use.vramMiB(), use.usedMiB());
        }
    }

    public static Machine read(JsonNode object) {
        JsonNode meta = object.path("metadata");
        return new Machine(
                meta.path("name").asText(),
                meta.path("uid").asText(),
                meta.path("generation").asLong(),
                Json.read(object.path("spec"), GpuNodeSpec.class),
                Json.read(object.path("status"), GpuNodeStatus.class),
                Json.read(object.path("status"), Meters.class));
    }

    public List<Tenant> tenants(GpuStatus card) {
        return status.grants().stream()
                .filter(GrantAnswer::accepted)
                .flatMap(grant -> grant.gpus().stream()
                        .filter(use -> use.uuid().equals(card.uuid()))
                        .map(use -> new Tenant(grant, use)))
                .toList();
    }

    public long freeMiB(GpuStatus card) {
        return Math.max(
                0,
                card.usableMiB()
                        - card.otherMiB()
                        - tenants(card).stream().mapToLong(Tenant::bookedMiB).sum());
    }

    /** The GPU of this index or UUID. */
    public GpuStatus card(String typed) {
        return status.gpus().stream()
                .filter(card -> typed.equals(String.valueOf(card.index())) || typed.equalsIgnoreCase(card.uuid()))
                .findFirst()
                .orElseThrow(() -> new CliException(name + " has no GPU " + Text.quote(typed) + "; "
                        + (status.gpus().isEmpty()
                                ? "its agent reports none, and kubectl berth doctor says why"
                                : "write one of "
                                        + status.gpus().stream()
                                                .map(card -> String.valueOf(card.index()))
                                                .collect(Collectors.joining(", "))
                                        + ", or a UUID")));
    }

    public String label(GpuStatus card) {
        return "GPU " + card.index() + " of " + name;
    }
}
