package dev.berth.api;

import com.fasterxml.jackson.annotation.JsonClassDescription;
import io.fabric8.crd.generator.annotation.AdditionalPrinterColumn;
import io.fabric8.kubernetes.client.CustomResource;
import io.fabric8.kubernetes.model.annotation.Group;
import io.fabric8.kubernetes.model.annotation.ShortNames;
import io.fabric8.kubernetes.model.annotation.Version;

@Group(Names.GROUP)
@Version(Names.VERSION)
@ShortNames("gq")
@JsonClassDescription(
        "A team's share of the cluster's GPUs. Namespaces that are in no GpuQueue share one queue with no guarantee and a weight of 1.")
@AdditionalPrinterColumn(name = "Parent", jsonPath = ".spec.parent")
@AdditionalPrinterColumn(name = "Used", jsonPath = ".status.usedGpus", type = AdditionalPrinterColumn.Type.NUMBER)
@AdditionalPrinterColumn(name = "Share", jsonPath = ".status.fairShareGpus", type = AdditionalPrinterColumn.Type.NUMBER)
@AdditionalPrinterColumn(name = "Guarantee", jsonPath = ".spec.guarantee", type = AdditionalPrinterColumn.Type.NUMBER)
@AdditionalPrinterColumn(name = "Limit", jsonPath = ".spec.limit", type = AdditionalPrinterColumn.Type.NUMBER)
@AdditionalPrinterColumn(name = "Waiting", jsonPath = ".status.waiting", type = AdditionalPrinterColumn.Type.INTEGER)
@AdditionalPrinterColumn(name = "Ready", jsonPath = ".status.conditions[?(@.type==\"Ready\")].reason")
@AdditionalPrinterColumn(
        name = "Age",
        jsonPath = ".metadata.creationTimestamp",
        type = AdditionalPrinterColumn.Type.DATE)
public final class GpuQueue extends CustomResource<GpuQueueSpec, GpuQueueStatus> {
    public static final String KIND = "GpuQueue";

    @Override
    protected GpuQueueSpec initSpec() {
        return GpuQueueSpecBuilder.builder().build();
    }
}
