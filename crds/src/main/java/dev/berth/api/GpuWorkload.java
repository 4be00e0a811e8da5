package dev.berth.api;

import com.fasterxml.jackson.annotation.JsonClassDescription;
import io.fabric8.crd.generator.annotation.AdditionalPrinterColumn;
import io.fabric8.kubernetes.api.model.Namespaced;
import io.fabric8.kubernetes.client.CustomResource;
import io.fabric8.kubernetes.model.annotation.Group;
import io.fabric8.kubernetes.model.annotation.ShortNames;
import io.fabric8.kubernetes.model.annotation.Version;
import java.util.Map;
import java.util.Optional;

@Group(Names.GROUP)
@Version(Names.VERSION)
@ShortNames("gw")
@JsonClassDescription(
        "A job or service that needs GPU memory. Berth creates its pod, and creates it again after a preemption. An annotated pod from anywhere else has a read-only GpuWorkload that mirrors it.")
@AdditionalPrinterColumn(name = "State", jsonPath = ".status.state")
@AdditionalPrinterColumn(name = "Priority", jsonPath = ".status.priority", type = AdditionalPrinterColumn.Type.INTEGER)
@AdditionalPrinterColumn(name = "VRAM", jsonPath = ".status.vram")
@AdditionalPrinterColumn(name = "Node", jsonPath = ".status.node")
@AdditionalPrinterColumn(
        name = "Preemptions",
        jsonPath = ".status.preemptions",
        type = AdditionalPrinterColumn.Type.INTEGER)
@AdditionalPrinterColumn(name = "Phase", jsonPath = ".status.mlPhase")
@AdditionalPrinterColumn(
        name = "Age",
        jsonPath = ".metadata.creationTimestamp",
        type = AdditionalPrinterColumn.Type.DATE)
@AdditionalPrinterColumn(name = "GPUs", jsonPath = ".status.gpus", priority = 1)
@AdditionalPrinterColumn(name = "Reason", jsonPath = ".status.reason", priority = 1)
public final class GpuWorkload extends CustomResource<GpuWorkloadSpec, GpuWorkloadStatus> implements Namespaced {
    public static final String KIND = "GpuWorkload";

    @Override
    protected GpuWorkloadSpec initSpec() {
        return GpuWorkloadSpec.of(Map.of());
    }

    /** The UID of the pod that this object mirrors; empty if it runs a template of its own. */
    public Optional<String> mirroredPodUid() {
        return Optional.ofNullable(getMetadata().getLabels()).map(labels -> labels.get(Names.MIRROR_LABEL));
    }
}
