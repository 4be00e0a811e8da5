package dev.berth.sandbox.e2e;

import static org.assertj.core.api.Assertions.assertThat;

import com.fasterxml.jackson.databind.JsonNode;
import com.fasterxml.jackson.dataformat.yaml.YAMLMapper;
import io.fabric8.kubernetes.api.model.Container;
import io.fabric8.kubernetes.api.model.Pod;
import io.fabric8.kubernetes.client.KubernetesClient;
import java.io.IOException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.stream.Stream;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.parallel.Execution;
import org.junit.jupiter.api.parallel.ExecutionMode;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.CsvSource;

/** Applies the manifests in deploy/examples. */
@Execution(ExecutionMode.CONCURRENT)
class ExamplesIT {
    private static final Path EXAMPLES = Path.of(System.getProperty("berth.home"), "share/deploy/examples");

    @Test
    void theExamplesAreAcceptedWithoutAWarningAndTheFieldsAreExplained() throws IOException {
        try (Team team = SharedSandbox.team(0);
                Stream<Path> files = Files.walk(EXAMPLES)) {
            Stream<String> manifests = files.filter(file -> !file.startsWith(EXAMPLES.resolve("integrations")))
                    // A dry run stores no parent for a child, so GangsAndQueuesIT applies this one.
                    .filter(file -> !file.endsWith("queues.yaml"))
                    .map(file -> "--filename=" + file)
                    .filter(flag -> flag.endsWith(".yaml"));

            assertThat(team.kubectl(Stream.concat(Stream.of("apply", "--dry-run=server"), manifests)
                                    .toArray(String[]::new))
                            .orThrow())
                    .contains(
                            "/train created",
                            "/lightning created",
                            "/huggingface created",
                            "/vllm created",
                            "/jupyter created")
                    .doesNotContain("Warning");
            team.eventually(() -> assertThat(
                            team.kubectl("explain", "gpuworkload.spec.vram").output())
                    .contains("CUDA context"));
        }
    }

    /** The sandbox runs neither Argo nor KServe, so the test builds each example's pod with the containers that its controller gives it. */
    @ParameterizedTest
    @CsvSource({
        "vllm.yaml, /spec/template/metadata, server, server",
        "jupyter.yaml, /spec/template/metadata, notebook, notebook",
        "integrations/argo.yaml, /spec/templates/0/metadata, wait main, main",
        "integrations/kserve.yaml, /spec/predictor, kserve-container queue-proxy, kserve-container"
    })
    void eachRecipesPodGetsTheGpuInItsOwnContainerOnly(String file, String pointer, String containers, String expected)
            throws IOException {
        JsonNode annotations =
                new YAMLMapper().readTree(EXAMPLES.resolve(file).toFile()).at(pointer + "/annotations");
        String manifest =
                "---\n{apiVersion: v1, kind: Pod, metadata: {name: p, annotations: %s}, spec: {containers: %s}}"
                        .formatted(
                                annotations,
                                Stream.of(containers.split(" "))
                                        .map("{name: %s, image: x}"::formatted)
                                        .toList());
        try (Team team = SharedSandbox.team(0)) {
            KubernetesClient client = team.sandbox().client();
            Pod pod = client.pods()
                    .inNamespace(team.name())
                    .resource(client.getKubernetesSerialization().unmarshal(manifest, Pod.class))
                    .dryRun()
                    .create();

            assertThat(pod.getSpec().getContainers())
                    .filteredOn(container -> container.getEnv().stream()
                            .anyMatch(variable -> variable.getName().equals("BERTH_VRAM_FRACTION")))
                    .extracting(Container::getName)
                    .containsExactly(expected);
        }
    }
}
