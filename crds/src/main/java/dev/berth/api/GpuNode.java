package dev.berth.api;

import com.fasterxml.jackson.annotation.JsonClassDescription;
import io.fabric8.crd.generator.annotation.AdditionalPrinterColumn;
import io.fabric8.kubernetes.client.CustomResource;
import io.fabric8.kubernetes.model.annotation.Group;
import io.fabric8.kubernetes.model.annotation.Version;
import java.util.List;

@Group(Names.GROUP)
@Version(Names.VERSION)
@JsonClassDescription(
        "The GPUs of the node of the same name. The operator proposes grants in the spec, and the node's agent answers and reports in the status.")
@AdditionalPrinterColumn(name = "Ready", jsonPath = ".status.conditions[?(@.type==\"Ready\")].status")
@AdditionalPrinterColumn(name = "Sharing", jsonPath = ".status.conditions[?(@.type==\"Sharing\")].status")
@AdditionalPrinterColumn(name = "Model", jsonPath = ".status.gpus[0].model")
@AdditionalPrinterColumn(name = "GPUs", jsonPath = ".status.summary.gpus", type = AdditionalPrinterColumn.Type.INTEGER)
@AdditionalPrinterColumn(name = "Free", jsonPath = ".status.summary.free")
@AdditionalPrinterColumn(
        name = "Faults",
        jsonPath = ".status.summary.faults",
        type = AdditionalPrinterColumn.Type.INTEGER)
@AdditionalPrinterColumn(name = "Policy", jsonPath = ".spec.policyName")
@AdditionalPrinterColumn(
        name = "Age",
        jsonPath = ".metadata.creationTimestamp",
        type = AdditionalPrinterColumn.Type.DATE)
public final class GpuNode extends CustomResource<GpuNodeSpec, GpuNodeStatus> {
    /** The path of the collection in the API. */
    public static final String PATH = "/apis/" + Names.GROUP + "/" + Names.VERSION + "/gpunodes";

    @Override
    protected GpuNodeSpec initSpec() {
        return new GpuNodeSpec(List.of(), null, null, false);
    }
}
