package dev.berth.generate;

import static java.util.Objects.requireNonNull;
import static java.util.Objects.requireNonNullElse;

import dev.berth.api.Names;
import dev.berth.api.PodAnnotation;
import dev.berth.request.GangKey;
import dev.berth.request.RequestKey;
import io.fabric8.kubernetes.api.model.apiextensions.v1.CustomResourceDefinition;
import io.fabric8.kubernetes.api.model.apiextensions.v1.JSONSchemaProps;
import io.fabric8.kubernetes.client.utils.KubernetesSerialization;
import java.io.IOException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.stream.Collectors;

/** The reference page, made from the generated CRDs and the annotations' enums. */
final class Reference {
    private final StringBuilder page = new StringBuilder();

    private Reference() {}

    static String from(Path manifests) throws IOException {
        JSONSchemaProps workload = schema(manifests, "gpuworkloads");
        Reference reference = new Reference();
        reference.page.append("""
                # Fields and annotations

                Generated from the code by `make generate`. The API group is `berth.dev`, version `v1`.
                [requests.md](requests.md) explains the spellings, the limits and the Namespace annotations.
                """);
        reference.annotations(workload);
        reference.kind("GpuWorkload", workload);
        reference.kind("GpuQueue", schema(manifests, "gpuqueues"));
        reference.kind("PowerPolicy", schema(manifests, "powerpolicies"));
        reference.kind("GpuNode", schema(manifests, "gpunodes"));
        reference.kind("ClusterGpuUsage", schema(manifests, "clustergpuusages"));
        reference.kind("GpuUsage", schema(manifests, "gpuusages"));
        reference.kind("GpuNodeHistory", schema(manifests, "gpunodehistories"));
        return reference.page.toString();
    }

    private static JSONSchemaProps schema(Path manifests, String plural) throws IOException {
        String yaml = Files.readString(manifests.resolve(plural + "." + Names.GROUP + "-v1.yml"));
        return new KubernetesSerialization()
                .unmarshal(yaml, CustomResourceDefinition.class)
                .getSpec()
                .getVersions()
                .getFirst()
                .getSchema()
                .getOpenAPIV3Schema();
    }

    private void annotations(JSONSchemaProps workload) {
        table(
                "Pod annotations",
                "A pod is Berth's when it has `vram` or `gpus`.",
                "Annotation",
                "GpuWorkload field",
                "Meaning");
        for (RequestKey key : RequestKey.values()) {
            JSONSchemaProps field = workload;
            for (String name : key.field().split("\\.", -1)) {
                field = requireNonNull(field.getProperties().get(name));
            }
            row(code(key.annotation()), code(key.field()), field.getDescription());
        }
        for (GangKey key : GangKey.values()) {
            row(code(key.annotation()), "the same annotation in `spec.template`", key.description());
        }
        table(
                "Annotations that Berth writes",
                "Nobody else may change these on a pod. A pod that is created with an old grant in them is admitted afresh.",
                "Annotation",
                "Meaning");
        for (PodAnnotation mark : PodAnnotation.values()) {
            row(code(mark.key()), mark.description());
        }
    }

    private void kind(String kind, JSONSchemaProps schema) {
        table(kind, schema.getDescription(), "Field", "Type", "Default", "Meaning");
        schema.getProperties().forEach((name, part) -> fields(name, part));
    }

    private void fields(String path, JSONSchemaProps parent) {
        if (parent.getItems() != null) {
            fields(path + "[]", parent.getItems().getSchema());
        } else if (parent.getAdditionalProperties() != null
                && parent.getAdditionalProperties().getSchema() != null) {
            fields(path + ".*", parent.getAdditionalProperties().getSchema());
        }
        parent.getProperties().forEach((name, field) -> {
            // Kubernetes' own types carry no descriptions here, and a GpuNode's policy repeats PowerPolicy's spec.
            if (field.getDescription() != null && !path.equals("spec.policy")) {
                String standard =
                        field.getDefault() == null ? "" : field.getDefault().asText();
                row(
                        code(path + "." + name),
                        type(field),
                        standard.isEmpty() ? "" : code(standard),
                        field.getDescription());
                fields(path + "." + name, field);
            }
        });
    }

    private static String type(JSONSchemaProps field) {
        if (!field.getEnum().isEmpty()) {
            return field.getEnum().stream().map(value -> code(value.asText())).collect(Collectors.joining(", "));
        }
        if (field.getMinimum() != null && field.getMaximum() != null) {
            return "%s, %s to %s"
                    .formatted(
                            field.getType(),
                            field.getMinimum().longValue(),
                            field.getMaximum().longValue());
        }
        return requireNonNullElse(
                field.getType(), Boolean.TRUE.equals(field.getXKubernetesIntOrString()) ? "string" : "see the meaning");
    }

    private void table(String heading, String lead, String... columns) {
        page.append("\n## ").append(heading).append("\n\n").append(lead).append("\n\n");
        row(columns);
        page.append("|---".repeat(columns.length)).append("|\n");
    }

    private void row(String... cells) {
        page.append("| ").append(String.join(" | ", cells)).append(" |\n");
    }

    private static String code(String text) {
        return "`" + text + "`";
    }
}
