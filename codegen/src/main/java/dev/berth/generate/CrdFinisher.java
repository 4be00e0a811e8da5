package dev.berth.generate;

import static java.util.Objects.requireNonNull;

import com.fasterxml.jackson.annotation.JsonClassDescription;
import com.fasterxml.jackson.databind.node.JsonNodeFactory;
import dev.berth.api.ClusterGpuUsage;
import dev.berth.api.GpuNode;
import dev.berth.api.GpuNodeHistory;
import dev.berth.api.GpuQueue;
import dev.berth.api.GpuUsage;
import dev.berth.api.GpuWorkload;
import dev.berth.api.PowerPolicy;
import io.fabric8.crd.generator.annotation.AdditionalPrinterColumn;
import io.fabric8.crdv2.generator.CRDPostProcessor;
import io.fabric8.kubernetes.api.model.HasMetadata;
import io.fabric8.kubernetes.api.model.apiextensions.v1.CustomResourceDefinition;
import io.fabric8.kubernetes.api.model.apiextensions.v1.CustomResourceDefinitionVersion;
import io.fabric8.kubernetes.api.model.apiextensions.v1.JSONSchemaProps;
import java.util.Arrays;
import java.util.Comparator;
import java.util.List;

/** Says in each CRD what the generator's annotations cannot. */
public final class CrdFinisher implements CRDPostProcessor {
    static final List<Class<? extends HasMetadata>> KINDS = List.of(
            GpuWorkload.class,
            GpuQueue.class,
            PowerPolicy.class,
            GpuNode.class,
            ClusterGpuUsage.class,
            GpuUsage.class,
            GpuNodeHistory.class);

    @Override
    public HasMetadata process(HasMetadata resource, String crdVersion) {
        CustomResourceDefinition crd = (CustomResourceDefinition) resource;
        Class<?> type = KINDS.stream()
                .filter(kind ->
                        kind.getSimpleName().equals(crd.getSpec().getNames().getKind()))
                .findFirst()
                .orElseThrow();
        for (CustomResourceDefinitionVersion version : crd.getSpec().getVersions()) {
            // The generator sorts columns by their path; people read them in the order declared.
            List<String> order = Arrays.stream(type.getAnnotationsByType(AdditionalPrinterColumn.class))
                    .map(AdditionalPrinterColumn::name)
                    .toList();
            version.setAdditionalPrinterColumns(version.getAdditionalPrinterColumns().stream()
                    .sorted(Comparator.comparingInt(column -> order.indexOf(column.getName())))
                    .toList());
            JSONSchemaProps root = version.getSchema().getOpenAPIV3Schema();
            root.setDescription(requireNonNull(type.getAnnotation(JsonClassDescription.class))
                    .value());
            dropRepeatedRules(root);
            JSONSchemaProps spec = child(root, "spec");
            if (version.getSubresources() != null) {
                spec.setDescription("What is asked for.");
                child(root, "status").setDescription("What Berth has seen and done.");
            } else {
                spec.setDescription("What Berth has recorded.");
            }
            // Defaults apply only inside an object that is present.
            spec.setDefault(JsonNodeFactory.instance.objectNode());
            if (type == PowerPolicy.class) {
                child(spec, "watchdog").setDefault(JsonNodeFactory.instance.objectNode());
            } else if (type == GpuNode.class) {
                child(child(spec, "policy"), "watchdog").setDefault(JsonNodeFactory.instance.objectNode());
            } else if (type == GpuWorkload.class) {
                child(spec, "template").setType("object");
            }
        }
        return crd;
    }

    /** The generator reads a record component's rule twice, and server-side apply refuses the repeat. */
    private static void dropRepeatedRules(JSONSchemaProps schema) {
        schema.setXKubernetesValidations(
                schema.getXKubernetesValidations().stream().distinct().toList());
        schema.getProperties().values().forEach(CrdFinisher::dropRepeatedRules);
        if (schema.getItems() != null) {
            dropRepeatedRules(schema.getItems().getSchema());
        }
    }

    private static JSONSchemaProps child(JSONSchemaProps parent, String name) {
        return requireNonNull(parent.getProperties().get(name), name);
    }
}
