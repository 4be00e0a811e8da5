package dev.berth.operator.node;

import static org.assertj.core.api.Assertions.assertThat;

import io.fabric8.kubernetes.api.model.PodTemplateSpec;
import io.fabric8.kubernetes.api.model.ServiceAccountBuilder;
import io.fabric8.kubernetes.api.model.apps.Deployment;
import io.fabric8.kubernetes.client.utils.KubernetesSerialization;
import java.nio.charset.StandardCharsets;
import java.util.Map;
import java.util.Optional;
import java.util.stream.Stream;
import org.junit.jupiter.api.Test;

class ChartValuesTest {
    private static final KubernetesSerialization YAML = new KubernetesSerialization();

    private static final String POD_VALUES = """
            {"podAnnotations": {"team": "a: b"},
             "podLabels": {"tier": "infra", "app.kubernetes.io/name": "other"},
             "affinity": {"nodeAffinity": {"preferredDuringSchedulingIgnoredDuringExecution": [{"weight": 7, "preference": {}}]}}}""";

    @Test
    void bothProgramsPodsGetTheValuesAndKeepTheLabelThatSelectsThem() throws Exception {
        Process helm = new ProcessBuilder(
                        "helm",
                        "template",
                        "berth",
                        "../charts/berth",
                        "--show-only=templates/operator.yaml",
                        "--set-json=operator=" + POD_VALUES,
                        "--set-json=agent=" + POD_VALUES)
                .redirectErrorStream(true)
                .start();
        String rendered = new String(helm.getInputStream().readAllBytes(), StandardCharsets.UTF_8);
        assertThat(helm.waitFor()).as(rendered).isZero();
        String deployment = Stream.of(rendered.split("\n---\n"))
                .filter(each -> each.contains("kind: Deployment"))
                .findFirst()
                .orElseThrow();
        PodTemplateSpec operator =
                YAML.unmarshal(deployment, Deployment.class).getSpec().getTemplate();
        String options = operator.getSpec().getContainers().getFirst().getArgs().stream()
                .filter(argument -> argument.startsWith("--agent-options="))
                .findFirst()
                .orElseThrow()
                .split("=", 2)[1];
        PodTemplateSpec agent = new AgentDaemonSet(
                        "image",
                        Map.of(),
                        "/kubelet",
                        GpuInjection.of(GpuInjection.Mode.CDI, Optional.empty(), Optional.empty()))
                .desired(new ServiceAccountBuilder()
                        .withNewMetadata()
                        .withNamespace("berth-system")
                        .endMetadata()
                        .build())
                .getSpec()
                .getTemplate();

        YAML.unmarshal(options, AgentPodOptions.class).applyTo(agent);

        Map.of("berth-operator", operator, "berth-agent", agent).forEach((name, pod) -> {
            assertThat(pod.getMetadata().getAnnotations()).containsEntry("team", "a: b");
            assertThat(pod.getMetadata().getLabels())
                    .containsEntry("tier", "infra")
                    .containsEntry("app.kubernetes.io/name", name);
            assertThat(pod.getSpec()
                            .getAffinity()
                            .getNodeAffinity()
                            .getPreferredDuringSchedulingIgnoredDuringExecution()
                            .getFirst()
                            .getWeight())
                    .isEqualTo(7);
        });
    }
}
