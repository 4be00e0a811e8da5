package dev.berth.cli.adopt;

import static org.assertj.core.api.Assertions.assertThat;

import com.fasterxml.jackson.core.JsonProcessingException;
import com.fasterxml.jackson.databind.JsonNode;
import com.fasterxml.jackson.databind.node.ObjectNode;
import com.fasterxml.jackson.dataformat.yaml.YAMLMapper;
import dev.berth.cli.adopt.AdoptionPreview.Request;
import dev.berth.cli.adopt.AdoptionPreview.Result;
import dev.berth.cli.model.GpuNodeView;
import java.util.ArrayList;
import java.util.List;
import java.util.Optional;
import org.junit.jupiter.api.Test;

class AdoptionPreviewTest {
    private final List<JsonNode> ranges = new ArrayList<>();
    private final List<JsonNode> quotas = new ArrayList<>();
    private boolean mayListNodes = true;

    @Test
    void givesTheRequestAndWhatIsNotKept() throws Exception {
        quotas.add(yaml("{metadata: {name: gpus}, spec: {hard: {requests.nvidia.com/gpu: '2'}}}"));
        quotas.add(yaml("{metadata: {name: cpus}, spec: {hard: {cpu: '2'}}}"));

        AdoptionPreview preview = preview("", "nvidia.com/gpu: '2', nvidia.com/gpumem: 8k, nvidia.com/gpucores: '30'");

        assertThat(preview.result()).isEqualTo(Result.Adopted);
        assertThat(preview.request()).isEqualTo(new Request(2, "8000Mi", List.of(), List.of("c1")));
        assertThat(preview.warnings())
                .satisfiesExactly(
                        warning -> assertThat(warning).contains("nvidia.com/gpucores"),
                        warning -> assertThat(warning).contains("ResourceQuota gpus"));
    }

    @Test
    void sharesAreLaidOutForTheClustersGpus() throws Exception {
        assertThat(preview("nvidia.com/gpumem: '7000'", "nvidia.com/gpumem: '7000'")
                        .request())
                .isEqualTo(new Request(1, "14000Mi", List.of(), List.of("c0", "c1")));
        assertThat(preview("nvidia.com/gpumem: '9000'", "nvidia.com/gpumem: '9000'")
                        .request())
                .isEqualTo(new Request(2, "9000Mi", List.of(), List.of("c0", "c1")));
    }

    @Test
    void aLimitRangeGivesItsDefaultAndItsMaximum() throws Exception {
        ranges.add(yaml("{metadata: {name: one}, spec: {limits: [{type: Container, default: {nvidia.com/gpu: '1'},"
                + " max: {nvidia.com/gpu: '1'}}]}}"));

        assertThat(preview("", "nvidia.com/gpu: '0'").request())
                .isEqualTo(new Request(1, null, List.of(), List.of("c0")));
        assertThat(preview("nvidia.com/gpu: '2'").result()).isEqualTo(Result.Refused);
    }

    @Test
    void aWorkloadThatIsNotAdoptedIsShownOnlyIfThereIsSomethingToSay() throws Exception {
        assertThat(preview("cpu: '1', example.com/nic: '1'").lines()).isEmpty();
        assertThat(preview("nvidia.com/mig-1g.5gb: '1'").result()).isEqualTo(Result.Unchanged);
        assertThat(preview("nvidia.com/mig-1g.5gb: '1'").lines()).hasSize(2);
        assertThat(preview("example.com/gpu: '1'").lines()).hasSize(2);
        mayListNodes = false;
        assertThat(preview("example.com/gpu: '1'").lines()).isEmpty();
    }

    @Test
    void whatThePodWebhookWouldSayAfterAdoptionIsSaidToo() throws Exception {
        String pod = "{metadata: {annotations: {gpu-memory: '500', %s}}, spec: {containers: [{name: a}, {name: b}]}}";

        AdoptionPreview guessed = preview(yaml(pod.formatted("team: x")));

        assertThat(guessed.request()).isEqualTo(new Request(1, "500Mi", List.of(), List.of("a")));
        assertThat(guessed.warnings()).singleElement().asString().contains("berth.dev/containers");
        assertThat(preview(yaml(pod.formatted("gpu-fraction-container-name: typo")))
                        .refusal())
                .contains("typo");
        assertThat(preview(yaml(pod.formatted("cdi.k8s.io/nic: x"))).refusal()).contains("cdi.k8s.io/nic");
    }

    /** Previews a pod with a container for each set of limits. */
    private AdoptionPreview preview(String... limits) throws JsonProcessingException {
        ObjectNode pod = yaml("spec: {containers: []}");
        for (int i = 0; i < limits.length; i++) {
            pod.withArray("/spec/containers")
                    .add(yaml("{name: c%s, resources: {limits: {%s}}}".formatted(i, limits[i])));
        }
        return preview(pod);
    }

    /** The cluster's one GPU has 16000 MiB. */
    private AdoptionPreview preview(ObjectNode pod) throws JsonProcessingException {
        JsonNode node = yaml("{metadata: {name: n}, status: {allocatable: {example.com/nic: '1'}}}");
        GpuNodeView gpuNode = GpuNodeView.read(
                yaml("{metadata: {name: n}, status: {gpus: [{uuid: a, model: T4, usableMiB: 16000}]}}"));
        return AdoptionPreview.of(
                new NextPod("Job", "train", pod),
                new ListedCluster(
                        ranges, quotas, Optional.of(List.of(node)).filter(_ -> mayListNodes), List.of(gpuNode)));
    }

    private static ObjectNode yaml(String text) throws JsonProcessingException {
        return (ObjectNode) new YAMLMapper().readTree(text);
    }
}
