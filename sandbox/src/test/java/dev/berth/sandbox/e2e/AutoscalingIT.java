package dev.berth.sandbox.e2e;

import static org.assertj.core.api.Assertions.assertThat;

import dev.berth.api.WorkloadState;
import io.fabric8.kubernetes.api.model.Node;
import io.fabric8.kubernetes.api.model.Pod;
import io.fabric8.kubernetes.api.model.PodBuilder;
import io.fabric8.kubernetes.client.KubernetesClient;
import java.net.URI;
import java.nio.file.Path;
import java.util.List;
import java.util.stream.Stream;
import org.junit.jupiter.api.AfterEach;
import org.junit.jupiter.api.Test;

@IsolatedSuite
class AutoscalingIT {
    private static final String KARPENTER_CRD = """
            apiVersion: apiextensions.k8s.io/v1
            kind: CustomResourceDefinition
            metadata: {name: nodepools.karpenter.sh}
            spec:
              group: karpenter.sh
              scope: Cluster
              names: {kind: NodePool, plural: nodepools}
              versions: [{name: v1, served: true, storage: true, schema: {openAPIV3Schema: {type: object}}}]
            """;

    private final Sandbox sandbox = Sandbox.up("--nodes=2", "--operator-arg=--lease-duration=5s");
    private final KubernetesClient client = sandbox.client();
    private final Team team = new Team(sandbox, List.of(), () -> {});

    @AfterEach
    void down() {
        sandbox.close();
    }

    @Test
    void eachAutoscalerIsFoundAndBuysAndRemovesNodesAndAnUninstallLeavesNothing() {
        AutoscalerStandIn clusterAutoscaler = new AutoscalerStandIn(client, false, team.name());
        List.of("node-0", "node-1").forEach(clusterAutoscaler::remove);
        team.submit(half("early"));
        team.await("early", "NoCardFits");
        team.afterScheduling(
                () -> assertThat(placeholders()).as("with no autoscaler").isEmpty());
        team.delete("early");

        sandbox.kubectl("-n", "kube-system", "create", "configmap", "cluster-autoscaler-status")
                .orThrow();
        restartOperator();
        growFromZero(clusterAutoscaler, "a");
        shrinkToZero(clusterAutoscaler, "a");

        sandbox.apply(KARPENTER_CRD).orThrow();
        restartOperator();
        growFromZero(new AutoscalerStandIn(client, true, team.name()), "b");
        uninstall();
    }

    /** Three halves of a GPU need two nodes. The second is a copy of the first, which has no {@code nvidia.com/gpu}. */
    private void growFromZero(AutoscalerStandIn autoscaler, String prefix) {
        names(prefix).forEach(name -> team.submit(half(name)));
        team.eventually(() -> {
            autoscaler.scaleUp();
            assertThat(names(prefix)).allMatch(name -> team.status(name).state() == WorkloadState.Running);
            assertThat(placeholders()).isEmpty();
            assertThat(autoscaler.pool()).hasSize(2).allMatch(autoscaler::isReady);
            assertThat(autoscaler.pool())
                    .allMatch(node -> node.getMetadata().getAnnotations().keySet().stream()
                            .anyMatch(key -> key.matches(".*/(scale-down-disabled|do-not-disrupt)")));
        });
        assertThat(autoscaler.purchases()).isEqualTo(2);

        team.submit(Work.of(prefix + "-large", "12Gi", 0));
        team.eventually(() -> assertThat(placeholders()).hasSize(1));
        checkWithKubeScheduler(placeholders().getFirst());
    }

    /** A copy of the placeholder passes the strictest Pod Security, and the real kube-scheduler finds no node for it. */
    private void checkWithKubeScheduler(Pod placeholder) {
        String namespace = "restricted-" + placeholder.getMetadata().getUid();
        try (Team restricted = new Team(namespace, sandbox, List.of(), () -> {})) {
            sandbox.kubectl("label", "namespace", namespace, "pod-security.kubernetes.io/enforce=restricted")
                    .orThrow();
            client.resource(new PodBuilder()
                            .withNewMetadata()
                            .withNamespace(namespace)
                            .withName("copy")
                            .endMetadata()
                            .withNewSpecLike(placeholder.getSpec())
                            .withSchedulerName("default-scheduler")
                            .endSpec()
                            .build())
                    .create();
            restricted.eventually(
                    () -> assertThat(restricted.pod("copy").getStatus().getConditions())
                            .anyMatch(condition -> "Unschedulable".equals(condition.getReason())));
        }
    }

    private void shrinkToZero(AutoscalerStandIn autoscaler, String prefix) {
        team.delete(prefix + "-large");
        team.eventually(() -> assertThat(placeholders()).isEmpty());
        names(prefix).forEach(team::delete);
        team.eventually(() -> {
            autoscaler.scaleDown();
            assertThat(autoscaler.pool()).isEmpty();
        });
    }

    private void uninstall() {
        String chart = Path.of(System.getProperty("berth.home"), "share/chart").toString();
        String url =
                URI.create(sandbox.webhook().getUrl()).resolve("/").toString().replaceFirst("/$", "");
        sandbox.helm("install", "berth", chart, "--set=webhook.url=" + url, "--take-ownership", "--force-conflicts")
                .orThrow();
        sandbox.kill("operator");
        assertThat(placeholders()).hasSize(1);
        sandbox.helm("uninstall", "berth", "--wait").orThrow();
        assertThat(placeholders()).isEmpty();
        for (Node node : client.nodes().list().getItems()) {
            assertThat(Stream.of(
                                    node.getMetadata().getAnnotations(),
                                    node.getMetadata().getLabels(),
                                    node.getStatus().getAllocatable())
                            .flatMap(map -> map.keySet().stream()))
                    .noneMatch(key -> key.matches("(berth.dev|karpenter.sh|cluster-autoscaler.*|microsoft.com)/.*"));
        }
    }

    /** The operator looks for an autoscaler when it starts, and then only once a minute. */
    private void restartOperator() {
        sandbox.kill("operator");
        sandbox.start("operator");
    }

    private static Work half(String name) {
        return Work.of(name, "7Gi", 0).container("resources: {requests: {cpu: 500m, memory: 1Gi}}");
    }

    private static List<String> names(String prefix) {
        return List.of(prefix + "-0", prefix + "-1", prefix + "-2");
    }

    private List<Pod> placeholders() {
        return client.pods()
                .inNamespace("berth-system")
                .withLabel("berth.dev/placeholder")
                .list()
                .getItems();
    }
}
