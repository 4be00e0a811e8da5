package dev.berth.api;

import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatThrownBy;

import dev.berth.request.GpuRequest;
import dev.berth.request.RequestKey;
import dev.berth.request.RequestParser;
import io.fabric8.kubernetes.client.utils.KubernetesSerialization;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import org.junit.jupiter.api.Test;

class GpuWorkloadSpecTest {
    @Test
    void fieldsAndAnnotationsMeanTheSame() {
        GpuWorkloadSpec spec = spec(
                "{vram: 4 gi, gpus: 2, priority: -3, sharing: exclusive, gpuModels: [A100, H100], preemptible: 'False', containers: 'a, b', checkpoint: {signal: usr2, grace: 2m}}");
        Map<RequestKey, String> annotations = RequestKey.read(Map.of(
                "berth.dev/vram",
                "4096Mi",
                "berth.dev/gpus",
                "2",
                "berth.dev/priority",
                "-3",
                "berth.dev/sharing",
                "Exclusive",
                "berth.dev/gpu-models",
                "A100,H100",
                "berth.dev/preemptible",
                "false",
                "berth.dev/containers",
                "a,b",
                "berth.dev/checkpoint-signal",
                "SIGUSR2",
                "berth.dev/checkpoint-grace",
                "120s"));

        assertThat(parse(spec.request()))
                .isEqualTo(parse(annotations))
                .isEqualTo(parse(GpuWorkloadSpec.of(annotations).request()));
    }

    @Test
    void whateverTheSchemaStoresLoadsAndIsRefusedByName() {
        GpuWorkloadSpec spec =
                spec("{vram: 99999999999999, gpuModels: {a: [1]}, preemptible: [2], template: {spec: 7}}");

        assertThatThrownBy(() -> parse(spec.request()))
                .hasMessageContainingAll("spec.vram", "spec.gpuModels", "spec.preemptible");
    }

    @Test
    void aPinReadsBackAndHalfOfOneDoesNot() {
        GpuAssignment pin = new GpuAssignment("g", "n", List.of(new GpuShare("GPU-a", 1), new GpuShare("GPU-b", 2)));
        Map<String, String> damaged = new HashMap<>(pin.annotations());
        damaged.put(PodAnnotation.ASSIGNED_MIB.key(), "1");

        assertThat(GpuAssignment.read(pin.annotations())).contains(pin);
        assertThat(GpuAssignment.read(damaged)).isEmpty();
    }

    private static GpuRequest parse(Map<RequestKey, String> text) {
        return RequestParser.parse(text, RequestKey::field);
    }

    private static GpuWorkloadSpec spec(String yaml) {
        return new KubernetesSerialization()
                .unmarshal("spec: " + yaml, GpuWorkload.class)
                .getSpec();
    }
}
