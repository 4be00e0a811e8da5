package dev.berth.cli.model;

import com.fasterxml.jackson.databind.JsonNode;
import dev.berth.api.GpuNodeSpec;
import dev.berth.api.GpuNodeStatus;
import dev.berth.api.GpuStatus;
import dev.berth.api.GrantAnswer;
import dev.berth.api.MlPhase;
import dev.berth.api.PodRef;
import dev.berth.api.PodUsage;
import dev.berth.cli.text.Json;
import dev.berth.request.Text;
import java.util.List;
import java.util.Optional;
import java.util.stream.Collectors;

/** The parts of a GpuNode that the commands show. */
public record GpuNodeView(String name, String uid, long generation, GpuNodeSpec spec, GpuNodeStatus status) {
    /** One pod's grant on one GPU. */
    public record GpuGrant(GrantAnswer grant, GrantAnswer.Use use) {
        public PodRef pod() {
            return grant.pod();
        }

        public long bookedMiB() {
            return Math.max(use.vramMiB(), use.usedMiB());
        }
    }

    public static GpuNodeView read(JsonNode object) {
        JsonNode meta = object.path("metadata");
        return new GpuNodeView(
                meta.path("name").asText(),
                meta.path("uid").asText(),
                meta.path("generation").asLong(),
                Json.read(object.path("spec"), GpuNodeSpec.class),
                Json.read(object.path("status"), GpuNodeStatus.class));
    }

    public List<GpuGrant> grantsOn(GpuStatus gpu) {
        return status.grants().stream()
                .filter(GrantAnswer::accepted)
                .flatMap(grant -> grant.gpus().stream()
                        .filter(use -> use.uuid().equals(gpu.uuid()))
                        .map(use -> new GpuGrant(grant, use)))
                .toList();
    }

    public Optional<MlPhase> phaseOf(PodRef pod) {
        return status.pods().stream()
                .filter(usage -> usage.pod().uid().equals(pod.uid()))
                .findFirst()
                .map(PodUsage::mlPhase);
    }

    /** The GPU of this index or UUID. */
    public GpuStatus gpu(String typed) {
        return status.gpus().stream()
                .filter(gpu -> typed.equals(String.valueOf(gpu.index())) || typed.equalsIgnoreCase(gpu.uuid()))
                .findFirst()
                .orElseThrow(() -> new CliException(name + " has no GPU " + Text.quote(typed) + "; "
                        + (status.gpus().isEmpty()
                                ? "its agent reports none, and kubectl berth doctor says why"
                                : "write one of "
                                        + status.gpus().stream()
                                                .map(gpu -> String.valueOf(gpu.index()))
                                                .collect(Collectors.joining(", "))
                                        + ", or a UUID")));
    }

    public String label(GpuStatus gpu) {
        return "GPU " + gpu.index() + " of " + name;
    }
}
