package dev.berth.operator.webhook;

import static java.util.Objects.requireNonNullElse;
import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatThrownBy;

import com.fasterxml.jackson.databind.node.ObjectNode;
import dev.berth.request.RequestKey;
import io.fabric8.kubernetes.client.utils.KubernetesSerialization;
import java.util.Map;
import java.util.stream.Collectors;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.CsvSource;
import org.junit.jupiter.params.provider.ValueSource;

class AdoptionTest {
    @ParameterizedTest
    @CsvSource(delimiter = '|', textBlock = """
            nvidia.com/gpu: 2                                          |                                                       | {GPUS=2, CONTAINERS=main}
            nvidia.com/gpu: 2, nvidia.com/gpumem: 80k                  |                                                       | {VRAM=80000Mi, GPUS=2, CONTAINERS=main}
            nvidia.com/gpumem-percentage: 50                           | nvidia.com/use-gputype: A100                          | {VRAM=50%, GPUS=1, GPU_MODELS=A100, CONTAINERS=main}
            volcano.sh/vgpu-number: 1, volcano.sh/vgpu-memory: 3000    |                                                       | {VRAM=3000Mi, GPUS=1, CONTAINERS=main}
            cpu: 1                                                     | gpu-memory: '2000', gpu-fraction-container-name: main | {VRAM=2000Mi, CONTAINERS=main}
            cpu: 1                                                     | gpu-fraction: '0.125', gpu-fraction-num-devices: '2'  | {VRAM=12.5%, GPUS=2}
            """)
    void readsEachSchedulersSpelling(String limits, String annotations, String request) {
        ObjectNode pod = pod(
                requireNonNullElse(annotations, ""),
                "containers: [{name: main, resources: {limits: {%s}, requests: {%1$s}}}]".formatted(limits));

        assertThat(Adoption.apply(pod)).isEmpty();

        assertThat(request(pod)).hasToString(request);
        assertThat(pod.at("/spec").toString()).doesNotContain("nvidia.com", "volcano.sh");
    }

    @Test
    void addsUpContainersAsKubernetesDoes() {
        String memory = "resources: {limits: {nvidia.com/gpumem: %d}}";
        ObjectNode pod = pod(
                "",
                "initContainers: [{name: init, %s}, {name: side, restartPolicy: Always, %s}], containers: [{name: app, %s}, {name: none}]"
                        .formatted(memory.formatted(10), memory.formatted(4), memory.formatted(8)));

        assertThat(Adoption.apply(pod)).singleElement().asString().contains("share one grant");

        assertThat(request(pod)).hasToString("{VRAM=12Mi, GPUS=1, CONTAINERS=app,init,side}");
    }

    @Test
    void warnsOfWhatItCannotHonour() {
        ObjectNode pod = pod(
                "nvidia.com/use-gpuuuid: GPU-1",
                "schedulerName: hami-scheduler, containers: [{name: main, resources: {limits: {nvidia.com/gpu: 1, nvidia.com/gpucores: 30}}}]");

        assertThat(String.join("\n", Adoption.apply(pod))).contains("use-gpuuuid", "gpucores", "hami-scheduler");

        assertThat(pod.at("/spec/schedulerName").asText()).isEqualTo("default-scheduler");
    }

    @ParameterizedTest
    @ValueSource(strings = {"nvidia.com/gpu: 0", "nvidia.com/mig-1g.5gb: 1"})
    void leavesAloneWhatIsNotForIt(String limit) {
        ObjectNode pod =
                pod("", "schedulerName: volcano, containers: [{name: main, resources: {limits: {" + limit + "}}}]");
        ObjectNode before = pod.deepCopy();

        Adoption.apply(pod);

        assertThat(pod).isEqualTo(before);
    }

    @Test
    void refusesInTheUsersOwnWords() {
        assertThatThrownBy(() -> Adoption.apply(pod("gpu-fraction: '50'", "")))
                .hasMessageContainingAll("gpu-fraction", "0.5");
        assertThatThrownBy(
                        () -> Adoption.apply(pod("", "containers: [{resources: {limits: {nvidia.com/gpumem: 4Gi}}}]")))
                .hasMessageContainingAll("nvidia.com/gpumem", "4096");
    }

    private static Map<RequestKey, String> request(ObjectNode pod) {
        return RequestKey.read(pod.at("/metadata/annotations")
                .propertyStream()
                .collect(Collectors.toMap(
                        Map.Entry::getKey, entry -> entry.getValue().asText())));
    }

    private static ObjectNode pod(String annotations, String spec) {
        return new KubernetesSerialization()
                .unmarshal("metadata: {annotations: {" + annotations + "}}\nspec: {" + spec + "}", ObjectNode.class);
    }
}
