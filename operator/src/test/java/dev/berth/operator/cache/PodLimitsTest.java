package dev.berth.operator.cache;

import static org.assertj.core.api.Assertions.assertThat;

import com.fasterxml.jackson.databind.JsonNode;
import dev.berth.adoption.PodLimits;
import dev.berth.api.GpuWorkload;
import io.fabric8.kubernetes.api.model.Pod;
import io.fabric8.kubernetes.client.utils.KubernetesSerialization;
import java.util.stream.Collectors;
import java.util.stream.IntStream;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.CsvSource;

class PodLimitsTest {
    private static final KubernetesSerialization JSON = new KubernetesSerialization();
    private static final String META =
            "'namespace': 'ns', 'name': 'p', 'uid': 'u', 'generation': 1, 'creationTimestamp': '2026-01-01T00:00:00Z'";

    /** Each row has the pod's metadata and spec, in which @ stands for the element, repeated with # counting up. */
    @ParameterizedTest
    @CsvSource(delimiter = '|', quoteCharacter = '"', textBlock = """
            'labels': {@} | 'hostname': 'h'                        | 'l#': 'v'
            'labels': {}  | 'volumes': [@]                         | {'name': 'v#', 'persistentVolumeClaim': {'claimName': 'c#'}}
            'labels': {}  | 'initContainers': [{'restartPolicy': 'Always', 'ports': [@]}] | {'hostPort': #}
            'labels': {}  | 'initContainers': [{'resources': {'requests': {@}}}]          | 'example.com/r#': '1'
            'labels': {}  | 'affinity': {'podAntiAffinity': {'requiredDuringSchedulingIgnoredDuringExecution': [@]}} | {'topologyKey': 'k#'}
            """)
    void aPodPastTheLimitIsRefusedAndOnlyItsResourcesAreKept(String metadata, String spec, String element) {
        assertThat(PodLimits.problem(pod(metadata, spec, element, 200))).isEmpty();
        JsonNode large = pod(metadata, spec, element, 20_000);

        assertThat(PodLimits.problem(large)).isPresent();
        assertThat(PodReader.read(JSON.convertValue(large, Pod.class)))
                .isEqualTo(PodReader.read(JSON.convertValue(pod("'labels': {}", "'hostname': 'h'", "", 0), Pod.class)));
    }

    @Test
    void whatTheOperatorDoesNotKeepHasNoLimit() {
        assertThat(PodLimits.problem(
                        pod("'labels': {}", "'initContainers': [@]", "{'name': 'c#', 'env': [{'name': 'a'}]}", 20_000)))
                .isEmpty();
    }

    @Test
    void theCacheKeepsTheHashOfALargeTemplateButNotItsText() {
        GpuWorkload workload = JSON.unmarshal(
                "{'metadata': {%s}, 'spec': {'vram': '1Gi', 'template': {'spec': {'hostname': '%s'}}}}"
                        .formatted(META, "x".repeat(100_000))
                        .replace('\'', '"'),
                GpuWorkload.class);

        PodTemplate cached = RecordReaders.workload(workload).template();

        assertThat(cached.json()).isEmpty();
        assertThat(cached.hash()).isEqualTo(PodTemplate.of(workload.getSpec()).hash());
    }

    private static JsonNode pod(String metadata, String spec, String element, int count) {
        String elements = IntStream.rangeClosed(1, count)
                .mapToObj(index -> element.replace("#", Integer.toString(index)))
                .collect(Collectors.joining(","));
        return JSON.unmarshal(
                "{'metadata': {%s, %s}, 'spec': {'containers': [{'resources': {'requests': {'cpu': '2'}}}], %s}}"
                        .formatted(META, metadata, spec)
                        .replace("@", elements)
                        .replace('\'', '"'),
                JsonNode.class);
    }
}
