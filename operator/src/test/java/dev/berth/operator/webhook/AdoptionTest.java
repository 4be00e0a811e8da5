package dev.berth.operator.webhook;

import static dev.berth.operator.webhook.Webhook.container;
import static dev.berth.operator.webhook.Webhook.pod;
import static dev.berth.operator.webhook.Webhook.request;
import static dev.berth.operator.webhook.Webhook.seen;
import static org.assertj.core.api.Assertions.assertThat;

import com.fasterxml.jackson.databind.node.ObjectNode;
import dev.berth.adoption.ContainerGpus;
import dev.berth.adoption.NodePin;
import dev.berth.api.PodAnnotation;
import dev.berth.operator.node.GpuInjection;
import dev.berth.request.RequestKey;
import java.util.List;
import java.util.Map;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.CsvSource;
import org.junit.jupiter.params.provider.ValueSource;

class AdoptionTest {
    private static final String ONE_GPU = "containers: [" + container("main", "nvidia.com/gpu: 1") + "]";

    private final Webhook webhook = new Webhook();

    @ParameterizedTest
    @CsvSource(delimiter = '|', quoteCharacter = '"', textBlock = """
            nvidia.com/gpu: 2                                       | ""                                                    | {GPUS=2, CONTAINERS=main}
            nvidia.com/gpu: 2, nvidia.com/gpumem: 80k               | ""                                                    | {VRAM=80000Mi, GPUS=2, CONTAINERS=main}
            nvidia.com/vgpu: 2, nvidia.com/gpumem: 2000             | ""                                                    | {VRAM=2000Mi, GPUS=2, CONTAINERS=main}
            nvidia.com/gpu: 0, nvidia.com/gpumem-percentage: 50     | nvidia.com/use-gputype: 'A100, NVIDIA-Tesla T4'       | {VRAM=50%, GPUS=1, GPU_MODELS=~A100,~NVIDIA-Tesla T4, CONTAINERS=main}
            nvidia.com/gpu: 1, nvidia.com/mig-1g.5gb: 0             | nvidia.com/nouse-gputype: '1080,'                     | {GPUS=1, GPU_MODELS=!~1080, CONTAINERS=main}
            volcano.sh/vgpu-number: 1, volcano.sh/vgpu-memory: 3000 | ""                                                    | {VRAM=3000Mi, GPUS=1, CONTAINERS=main}
            nvidia.com/gpu: 0                                       | gpu-memory: '2000', gpu-fraction-container-name: main | {VRAM=2000Mi, CONTAINERS=main}
            nvidia.com/gpu: 0                                       | gpu-fraction: '0.125', gpu-fraction-num-devices: '2'  | {VRAM=12.5%, GPUS=2, CONTAINERS=main}
            """)
    void readsEachSchedulersSpelling(String limits, String annotations, String request) {
        ObjectNode pod = pod(annotations, "containers: [" + container("main", limits) + "]");

        assertThat(webhook.adopt(pod)).isEmpty();

        assertThat(request(pod)).hasToString(request);
        assertThat(pod.at("/metadata/annotations").has(PodAnnotation.ADOPTED.key()))
                .isTrue();
        assertThat(pod.at("/spec/containers/0/resources").valueStream().flatMap(amounts -> amounts.valueStream()))
                .isNotEmpty()
                .allMatch(amount -> amount.asText().equals("0"));
    }

    @ParameterizedTest
    @CsvSource(delimiter = '|', textBlock = """
            # a                       | b                     | what they see              | books more
            gpu: 1                    | gpu: 2                | a=g0:16000 b=g1,g2:16000   | false
            gpumem: 4000              | gpumem: 8000          | a=g0:4000 b=g0:8000        | false
            gpumem: 12000             | gpumem: 12000         | a=g0:12000 b=g1:12000      | false
            gpumem: 12000             | gpumem: 6000          | a=g0:12000 b=g1:6000       | true
            gpumem-percentage: 10     | gpumem-percentage: 30 | a=g0:1600 b=g0:4800        | false
            gpumem-percentage: 60     | gpumem-percentage: 60 | a=g0:9600 b=g1:9600        | false
            gpu: 1                    | gpumem: 2000          | a=g0:16000 b=g1:2000       | true
            gpumem-percentage: 25     | gpumem: 2000          | a=g0:4000 b=g1:2000        | true
            gpu: 0                    | gpu: 2                | a=void b=g0,g1:16000       | false
            """)
    void eachContainerGetsWhatItAskedFor(String a, String b, String expected, boolean warned) {
        ObjectNode pod = pod(
                "",
                "containers: [%s, %s]".formatted(container("a", "nvidia.com/" + a), container("b", "nvidia.com/" + b)));

        assertThat(webhook.adopt(pod)).hasSize(warned ? 1 : 0);
        webhook.bind(pod);

        assertThat(seen(pod)).isEqualTo(expected);
    }

    @ParameterizedTest
    @CsvSource(delimiter = '|', textBlock = """
            gpumem | 10 | 4 | 8 | 12Mi | 1 | app=g0:8 init=g0:10 side=g0:4
            gpu    | 2  | 1 | 1 |      | 2 | app=g1:16000 init=g0,g1:16000 side=g0:16000
            """)
    void anInitContainerUsesTheGpusOfLaterOnes(
            String resource, int init, int side, int app, String vram, String gpus, String expected) {
        String limit = "resources: {limits: {nvidia.com/" + resource + ": %d}}";
        ObjectNode pod = pod(
                "",
                "initContainers: [{name: init, %s}, {name: side, restartPolicy: Always, %s}], containers: [{name: app, %s}]"
                        .formatted(limit.formatted(init), limit.formatted(side), limit.formatted(app)));

        webhook.adopt(pod);
        webhook.bind(pod);

        assertThat(request(pod).get(RequestKey.VRAM)).isEqualTo(vram);
        assertThat(request(pod)).containsEntry(RequestKey.GPUS, gpus);
        assertThat(seen(pod)).isEqualTo(expected);
        assertThat(ContainerGpus.of(pod).orElseThrow().totals())
                .containsExactly(Map.entry("nvidia.com/" + resource, vram == null ? 2L : 12L));
    }

    @ParameterizedTest
    @CsvSource({"small,2", "large,1"})
    void sharesGoOnOneGpuOnlyIfThePodsNodesHaveOneThatLarge(String node, String gpus) {
        webhook.node("large", 80000);
        String share = "nvidia.com/gpumem: 12000";
        ObjectNode pod = pod(
                "",
                "nodeSelector: {size: %s}, containers: [%s, %s]"
                        .formatted(node, container("a", share), container("b", share)));

        webhook.adopt(pod);

        assertThat(request(pod)).containsEntry(RequestKey.GPUS, gpus);
    }

    @Test
    void underNriEachContainersAnnotationNamesItsOwnGpu() {
        Webhook nri = new Webhook(GpuInjection.Mode.NRI);
        ObjectNode pod = pod(
                "",
                "containers: [%s, %s]"
                        .formatted(container("a", "nvidia.com/gpu: 1"), container("b", "nvidia.com/gpu: 1")));

        nri.adopt(pod);
        nri.bind(pod);

        assertThat(List.of("a", "b"))
                .map(name -> pod.at("/metadata/annotations")
                        .path(GpuInjection.NRI_PREFIX + name)
                        .asText())
                .containsExactly("nvidia.com/gpu=g0", "nvidia.com/gpu=g1");
    }

    @Test
    void aGpuContainerThatALaterWebhookAddsGetsAGpuOfItsOwn() {
        ObjectNode pod = pod("", ONE_GPU);
        webhook.adopt(pod);
        pod.withArray("/spec/containers").insert(0, Webhook.yaml("---\n" + container("added", "nvidia.com/gpu: 1")));

        webhook.admit(pod);
        webhook.bind(pod);

        assertThat(seen(pod)).isEqualTo("added=g0:16000 main=g1:16000");
    }

    @ParameterizedTest
    @CsvSource(delimiter = '|', quoteCharacter = '"', textBlock = """
            nvidia.com/use-gpuuuid: GPU-1 | ""                            | ""                      | use-gpuuuid
            ""                            | schedulerName: hami-scheduler | ""                      | hami-scheduler
            ""                            | nodeName: small               | ""                      | spec.nodeName
            ""                            | ""                            | nvidia.com/gpucores: 30 | nvidia.com/gpucores
            ""                            | ""                            | example.com/gpu: 1      | example.com/gpu
            ""                            | "initContainers: [{name: i, env: [{name: NVIDIA_VISIBLE_DEVICES, value: all}]}]" | "" | NVIDIA_VISIBLE_DEVICES
            """)
    void warnsOfWhatItCannotKeep(String annotations, String spec, String limit, String named) {
        ObjectNode pod = pod(
                annotations,
                "containers: [%s], %s"
                        .formatted(container("main", "nvidia.com/gpumem: 1000, example.com/nic: 1, " + limit), spec));

        assertThat(webhook.adopt(pod)).singleElement().asString().contains(named);

        assertThat(pod.at("/spec/schedulerName").asText("default-scheduler")).isEqualTo("default-scheduler");
        assertThat(pod.at("/spec" + NodePin.TERMS + "/0/matchFields/0/values/0").asText())
                .isEqualTo(spec.startsWith("nodeName") ? "small" : "");
    }

    @ParameterizedTest
    @ValueSource(strings = {"nvidia.com/gpu: 0", "nvidia.com/mig-1g.5gb: 1"})
    void leavesAloneWhatIsNotForIt(String limit) {
        ObjectNode pod = pod("", "schedulerName: volcano, containers: [" + container("main", limit) + "]");
        ObjectNode before = pod.deepCopy();

        webhook.adopt(pod);

        assertThat(pod).isEqualTo(before);
    }

    @ParameterizedTest
    @CsvSource(delimiter = '|', quoteCharacter = '"', textBlock = """
            gpu-fraction: '50'                         | cpu: 1                            | gpu-fraction
            ""                                         | nvidia.com/gpumem: 4Gi            | nvidia.com/gpumem
            ""                                         | nvidia.com/gpumem-percentage: 150 | nvidia.com/gpumem-percentage
            ""                                         | nvidia.com/gpu: 65                | nvidia.com/gpu
            berth.dev/gpus: '1'                        | nvidia.com/gpu: 2                 | berth.dev/gpus
            berth.dev/vram: 4Gi                        | nvidia.com/gpumem: 2000           | nvidia.com/gpumem
            berth.dev/vram: 4Gi                        | nvidia.com/mig-1g.5gb: 1          | nvidia.com/mig-1g.5gb
            """)
    void refusesInTheUsersOwnWords(String annotations, String limit, String named) {
        assertThat(webhook.refusal(pod(annotations, "containers: [" + container("main", limit) + "]")))
                .contains(named);
    }

    @ParameterizedTest
    @CsvSource(delimiter = '|', textBlock = """
            berth.dev/vram: 4Gi                      | 0 | 0 | a=g0:4096 b=void
            berth.dev/vram: 4Gi                      | 0 | 2 | a=void b=g0,g1:4096
            berth.dev/vram: 4Gi, berth.dev/gpus: '2' | 1 | 1 | a=g0:4096 b=g1:4096
            berth.dev/vram: 4Gi, berth.dev/containers: 'a,b' | 0 | 1 | a=g0:4096 b=g0:4096
            """)
    void aPodOfBerthsMayStateItsNumberOfGpusAsALimit(String annotations, int a, int b, String expected) {
        ObjectNode pod = pod(
                annotations,
                "containers: [%s, %s]"
                        .formatted(container("a", "nvidia.com/gpu: " + a), container("b", "nvidia.com/gpu: " + b)));

        webhook.adopt(pod);
        webhook.bind(pod);

        assertThat(seen(pod)).isEqualTo(expected);
        assertThat(pod.at("/metadata/annotations").has(PodAnnotation.ADOPTED.key()))
                .isFalse();
    }

    @ParameterizedTest
    @CsvSource(delimiter = '|', textBlock = """
            type: Container, max: {nvidia.com/gpu: 2}                  | true
            type: Container, max: {nvidia.com/gpu: 1}                  | false
            type: Pod, max: {nvidia.com/gpu: 3}                        | true
            type: Pod, max: {nvidia.com/gpu: 2}                        | false
            type: Container, min: {nvidia.com/gpu: 0, cpu: 1}          | true
            type: Container, min: {nvidia.com/gpu: 1}                  | false
            """)
    void aLimitRangeStillJudgesTheLimitsThatThePodHad(String item, boolean allowed) {
        webhook.put("LimitRange", "name: bounds, namespace: ns", "spec: {limits: [{" + item + "}]}");
        ObjectNode pod = pod(
                "",
                "containers: [%s, %s]"
                        .formatted(container("a", "nvidia.com/gpu: 2"), container("b", "nvidia.com/gpu: 1")));

        if (allowed) {
            assertThat(webhook.adopt(pod)).isEmpty();
        } else {
            assertThat(webhook.refusal(pod)).contains("nvidia.com/gpu", "bounds");
        }
    }
}
