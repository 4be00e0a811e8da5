package dev.berth.cli.adopt;

import com.fasterxml.jackson.databind.node.ObjectNode;
import dev.berth.adoption.Adoption;
import dev.berth.adoption.PodCheck;
import dev.berth.cli.text.Colour;
import dev.berth.cli.text.Figures;
import dev.berth.cli.text.Json;
import dev.berth.cli.text.Line;
import dev.berth.request.GpuRequest;
import dev.berth.request.InvalidValueException;
import dev.berth.request.RequestKey;
import dev.berth.request.Vram;
import java.util.ArrayList;
import java.util.List;
import java.util.Optional;
import java.util.stream.Stream;
import org.jspecify.annotations.Nullable;

/**
 * What adoption does to one workload's next pod.
 *
 * @param request present if the pod is adopted
 * @param refusal the reason, if the pod is refused
 * @param warnings what adoption cannot keep
 */
record AdoptionPreview(
        String kind,
        String name,
        Result result,
        @Nullable Request request,
        @Nullable String refusal,
        List<String> warnings) {
    enum Result {
        Adopted,
        /** The pod asks for no GPU that Berth serves. */
        Unchanged,
        /** Berth's webhook would refuse the pod. */
        Refused
    }

    /** {@code vram} is absent for whole GPUs. An empty {@code gpuModels} means any model. */
    record Request(int gpus, @Nullable String vram, List<String> gpuModels, List<String> containers) {
        static Request of(GpuRequest parsed, List<String> containers) {
            return new Request(
                    parsed.gpus(),
                    parsed.vram() instanceof Vram.WholeGpu
                            ? null
                            : parsed.vram().text(),
                    parsed.models().names(),
                    containers);
        }

        String text() {
            return (vram == null
                            ? Figures.count(gpus, "whole GPU")
                            : vram + (gpus == 1 ? " on " : " on each of ") + Figures.count(gpus, "GPU"))
                    + (gpuModels.isEmpty() ? "" : " (models " + String.join(",", gpuModels) + ")")
                    + " for " + String.join(", ", containers);
        }
    }

    static AdoptionPreview of(NextPod next, ListedCluster cluster) {
        ObjectNode pod = next.pod().deepCopy();
        cluster.addDefaultLimits(pod);
        try {
            List<String> warnings = new ArrayList<>(Adoption.apply(cluster, pod, true));
            if (!RequestKey.requested(Json.strings(pod.at("/metadata/annotations")))) {
                return new AdoptionPreview(next.kind(), next.name(), Result.Unchanged, null, null, warnings);
            }
            // The cap on priorities is one of the operator's settings, which the plugin cannot read.
            PodCheck.Finding finding = PodCheck.of(pod, _ -> Optional.empty());
            if (!finding.problems().isEmpty()) {
                throw new InvalidValueException(String.join("; ", finding.problems()));
            }
            warnings.addAll(finding.warnings());
            Request request = Request.of(finding.request().orElseThrow(), finding.containers());
            return new AdoptionPreview(next.kind(), next.name(), Result.Adopted, request, null, warnings);
        } catch (InvalidValueException e) {
            return new AdoptionPreview(next.kind(), next.name(), Result.Refused, null, e.getMessage(), List.of());
        }
    }

    /** There are none for a workload that adoption does not concern. */
    Stream<Line> lines() {
        if (result == Result.Unchanged && warnings.isEmpty()) {
            return Stream.empty();
        }
        Line outcome = switch (result) {
            case Adopted -> Line.of("gets " + (request == null ? "its request" : request.text()), Colour.GREEN);
            case Unchanged -> Line.of("is not adopted");
            case Refused -> Line.of("could not create pods: " + refusal, Colour.RED);
        };
        return Stream.concat(
                Stream.of(Line.of(kind + "/" + name, Colour.BOLD).plus(" ").plus(outcome)),
                warnings.stream().map(warning -> Line.of("  - " + warning)));
    }
}
