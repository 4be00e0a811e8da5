package dev.berth.operator.app;

import static org.assertj.core.api.Assertions.assertThat;

import com.fasterxml.jackson.databind.JsonNode;
import com.fasterxml.jackson.databind.node.JsonNodeFactory;
import dev.berth.kube.ApiException;
import dev.berth.kube.ApiRequest;
import dev.berth.operator.autoscaling.Autoscaler;
import dev.berth.operator.autoscaling.AutoscalerDetector;
import dev.berth.operator.client.ApiServer;
import dev.berth.operator.queue.WaitReason;
import io.fabric8.kubernetes.api.model.PodBuilder;
import io.fabric8.kubernetes.api.model.Quantity;
import java.util.HashSet;
import java.util.Map;
import java.util.Set;
import java.util.concurrent.CompletableFuture;
import java.util.stream.Stream;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.CsvSource;

class NodeMarksTest {
    private static final String KEEP = "cluster-autoscaler.kubernetes.io/scale-down-disabled";
    private static final String GPU_READY = "microsoft.com/directx";

    private final AutoscalingRig cluster = new AutoscalingRig();

    @ParameterizedTest
    @CsvSource({"CLUSTER_AUTOSCALER, " + KEEP, "KARPENTER, karpenter.sh/do-not-disrupt"})
    void aGrantKeepsItsNodeBeforeItsPodIsBoundAndUntilItHasGone(Autoscaler autoscaler, String annotation) {
        cluster.autoscaler = autoscaler;
        cluster.node("a", 1, 16, "");
        cluster.pass(1);
        assertThat(annotations()).doesNotContainKey(annotation);
        cluster.rig.gated("pod", 8, "", "", "");
        cluster.pass(1);
        assertThat(cluster.rig.whyWaiting("pod").reason()).isEqualTo(WaitReason.WaitingForAgent);
        assertThat(annotations()).containsEntry(annotation, "true");

        deletePod();
        cluster.pass(2);
        assertThat(annotations()).containsKey(annotation);
        cluster.pass(60);
        assertThat(annotations()).doesNotContainKey(annotation);
    }

    @Test
    void aNodeWithAGrantIsKeptAlthoughItsPoolSaysFalse() {
        cluster.node("a", 1, 16, "");
        cluster.patchNode("a", "metadata: {annotations: {%s: 'false'}}".formatted(KEEP));
        cluster.rig.gated("pod", 8, "", "", "");
        cluster.pass(1);
        assertThat(annotations()).containsEntry(KEEP, "true");
    }

    @Test
    void anAdministratorsAnnotationStays() {
        cluster.node("a", 1, 16, "");
        cluster.patchNode("a", "metadata: {annotations: {%s: 'true'}}".formatted(KEEP));
        cluster.rig.gated("pod", 8, "", "", "");
        cluster.pass(1);
        deletePod();
        cluster.pass(60);
        assertThat(annotations()).containsOnlyKeys(KEEP);
    }

    @Test
    void aNodeWithItsCloudsGpuLabelGetsAResourceOnceItsGpusWork() {
        String label = "cloud.google.com/gke-accelerator: nvidia-tesla-t4";
        cluster.node("plain", 1, 16, "");
        cluster.join("a", label);
        cluster.pass(1);
        assertThat(allocatable("a")).doesNotContainKey(GPU_READY);

        cluster.node("a", 1, 16, label);
        cluster.pass(1);
        assertThat(allocatable("a")).containsEntry(GPU_READY, new Quantity("1"));
        assertThat(allocatable("plain")).doesNotContainKey(GPU_READY);

        cluster.patchNode("a", "status: {allocatable: {%s: 0}}".formatted(GPU_READY));
        cluster.rig.cutOff("a");
        cluster.pass(60);
        assertThat(allocatable("a"))
                .as("after a kubelet has zeroed it, with the agent away")
                .containsEntry(GPU_READY, new Quantity("1"));

        cluster.rig.put("berth.dev/v1", "GpuNode", "a", "", "spec: {devicePlugin: true}");
        cluster.pass(1);
        assertThat(allocatable("a")).doesNotContainKey(GPU_READY);
    }

    @Test
    void clusterAutoscalerIsNotForgottenWhileItRestarts() {
        Set<String> present = new HashSet<>();
        AutoscalerDetector detector = new AutoscalerDetector(new ApiServer() {
            @Override
            public <T> CompletableFuture<T> send(ApiRequest request, Class<T> answerType) {
                JsonNode body = JsonNodeFactory.instance.objectNode();
                return present.stream().anyMatch(request.path()::endsWith)
                        ? CompletableFuture.completedFuture(answerType.cast(body))
                        : CompletableFuture.failedFuture(new ApiException(404, body));
            }
        });
        assertThat(detector.detect().join()).isEqualTo(Autoscaler.NONE);
        present.add("cluster-autoscaler-status");
        assertThat(detector.detect().join()).isEqualTo(Autoscaler.CLUSTER_AUTOSCALER);
        present.clear();
        assertThat(Stream.generate(() -> detector.detect().join()).limit(6).toList())
                .endsWith(Autoscaler.CLUSTER_AUTOSCALER, Autoscaler.NONE);
    }

    private void deletePod() {
        cluster.rig.remove(new PodBuilder()
                .withNewMetadata()
                .withNamespace("ns")
                .withName("pod")
                .endMetadata()
                .build());
    }

    private Map<String, String> annotations() {
        return cluster.node("a").getMetadata().getAnnotations();
    }

    private Map<String, Quantity> allocatable(String node) {
        return cluster.node(node).getStatus().getAllocatable();
    }
}
