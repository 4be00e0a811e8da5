package dev.berth.operator.webhook;

import static org.assertj.core.api.Assertions.assertThat;

import com.fasterxml.jackson.databind.JsonNode;
import com.fasterxml.jackson.databind.node.JsonNodeFactory;
import com.fasterxml.jackson.databind.node.ObjectNode;
import dev.berth.adoption.ContainerGpus;
import dev.berth.api.GpuAssignment;
import dev.berth.api.GpuShare;
import dev.berth.api.Names;
import dev.berth.api.PodAnnotation;
import dev.berth.operator.node.GpuInjection;
import io.fabric8.kubernetes.client.utils.KubernetesSerialization;
import java.nio.file.Files;
import java.nio.file.Path;
import java.time.Duration;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.io.TempDir;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.CsvSource;
import org.junit.jupiter.params.provider.ValueSource;

class PodAdmissionTest {
    private static final GpuAssignment PIN =
            new GpuAssignment("g", "n", List.of(new GpuShare("GPU-a", 4096), new GpuShare("GPU-b", 8192)));

    @ParameterizedTest
    @CsvSource(
            delimiter = '|',
            value = {
                "ENV|nvidia|GPU-a,GPU-b|",
                "CDI|nvidia|runtime.nvidia.com/gpu=GPU-a,runtime.nvidia.com/gpu=GPU-b|",
                "NRI|''|void|nvidia.com/gpu=GPU-a,nvidia.com/gpu=GPU-b"
            })
    void eachModeGivesTheGpuInItsOwnWay(
            GpuInjection.Mode mode, String runtimeClass, String visible, String annotation) {
        ObjectNode pod = pod("");
        admit(mode, "somebody", pod);
        Map<String, String> pinned = injection(mode)
                .annotations(PIN, List.of("main"), ContainerGpus.NONE, Map.of("GPU-a", 16384L, "GPU-b", 16384L));

        assertThat(pod.at("/spec/runtimeClassName").asText()).isEqualTo(runtimeClass);
        assertThat(pod.at("/spec/containers/0/env/0/valueFrom/fieldRef/fieldPath")
                        .asText())
                .contains(PodAnnotation.VISIBLE_DEVICES.key());
        assertThat(pinned)
                .containsEntry(PodAnnotation.VISIBLE_DEVICES.key(), visible)
                .containsEntry("berth.dev/assigned-gpus", "GPU-a,GPU-b")
                .containsEntry(PodAnnotation.VRAM_MIB.key(), "4096")
                .containsEntry(PodAnnotation.VRAM_FRACTION.key(), "0.1875");
        assertThat(pinned.get("nvidia.cdi.k8s.io/container.main")).isEqualTo(annotation);
    }

    @Test
    void aSecondCallHidesTheGpuFromASidecarPutInFrontAndChangesNothingElse() {
        ObjectNode pod = pod("");
        admit(GpuInjection.Mode.ENV, "somebody", pod);
        ObjectNode once = pod.deepCopy();
        pod.withArray("/spec/containers").insertObject(0).put("name", "proxy");

        assertThat(admit(GpuInjection.Mode.ENV, "somebody", pod)).isInstanceOf(WebhookRequest.Allow.class);

        assertThat(pod.withArray("/spec/containers")
                        .remove(0)
                        .at("/env/0/value")
                        .asText())
                .isEqualTo("void");
        assertThat(pod).isEqualTo(once);
    }

    @ParameterizedTest
    @CsvSource({"somebody,2026-01-01T00:00:00Z", "operator,2001-01-01T00:00:00Z"})
    void onlyTheOperatorCanSetAPodsAge(String user, String age) {
        ObjectNode pod = pod("berth.dev/queued-at: '2001-01-01T00:00:00Z'");
        admit(GpuInjection.Mode.ENV, user, pod);

        assertThat(pod.at("/metadata/annotations")
                        .path(PodAnnotation.QUEUED_AT.key())
                        .asText())
                .isEqualTo(age);
    }

    @ParameterizedTest
    @CsvSource({"5,true", "6,false"})
    void theNamespaceCapsTheStatedPriority(int priority, boolean allowed) {
        assertThat(
                        admit(GpuInjection.Mode.ENV, "somebody", pod("berth.dev/priority: '" + priority + "'"))
                                instanceof WebhookRequest.Allow)
                .isEqualTo(allowed);
    }

    @ParameterizedTest
    @CsvSource({"20s,50", "24h,330"})
    void theCheckpointGraceIsAddedToTheTerminationGraceOnce(String grace, int total) {
        ObjectNode pod = pod("berth.dev/checkpoint-signal: USR1, berth.dev/checkpoint-grace: " + grace);
        admit(GpuInjection.Mode.ENV, "somebody", pod);
        ObjectNode once = pod.deepCopy();
        admit(GpuInjection.Mode.ENV, "somebody", pod);

        assertThat(pod.at("/spec/terminationGracePeriodSeconds").asInt()).isEqualTo(total);
        assertThat(pod).isEqualTo(once);
    }

    @ParameterizedTest
    @ValueSource(booleans = {true, false})
    void theHookWaitsForTheAgentOrTheGraceAndThenRunsTheUsersOwn(boolean agentAnswers, @TempDir Path folder)
            throws Exception {
        ObjectNode pod =
                pod("berth.dev/checkpoint-signal: USR1, berth.dev/checkpoint-grace: " + (agentAnswers ? "5m" : "1s"));
        ((ObjectNode) pod.at("/spec/containers/0"))
                .withArray("/lifecycle/preStop/exec/command")
                .add("/bin/sh")
                .add("-c")
                .add("echo \"$0\"")
                .add("two words");
        admit(GpuInjection.Mode.ENV, "somebody", pod);
        ProcessBuilder command = new ProcessBuilder(pod.at("/spec/containers/0/lifecycle/preStop/exec/command")
                .valueStream()
                .map(JsonNode::asText)
                .toList());
        command.environment().put("BERTH_DIR", folder.toString());
        Process hook = command.start();

        assertThat(hook.waitFor(Duration.ofMillis(300))).isFalse();
        if (agentAnswers) {
            Files.createFile(folder.resolve(Names.MAY_STOP_FILE));
        }
        assertThat(hook.waitFor(Duration.ofSeconds(30))).isTrue();
        assertThat(hook.inputReader().readLine()).isEqualTo("two words");
    }

    @ParameterizedTest
    @ValueSource(strings = {"{\"sleep\":{\"seconds\":5}}", "{\"exec\":{\"command\":[\"/app/stop\"]}}"})
    void aHookThatCannotBeChainedIsKeptWithAWarning(String own) {
        ObjectNode pod = pod("berth.dev/checkpoint-signal: USR1");
        ((ObjectNode) pod.at("/spec/containers/0"))
                .withObject("/lifecycle")
                .set("preStop", new KubernetesSerialization().unmarshal(own, ObjectNode.class));

        assertThat(((WebhookRequest.Allow) admit(GpuInjection.Mode.ENV, "somebody", pod)).warnings())
                .singleElement()
                .asString()
                .contains("preStop");
        assertThat(pod.at("/spec/containers/0/lifecycle/preStop")).hasToString(own);
    }

    @ParameterizedTest
    @CsvSource({"240000,true", "261000,false"})
    void annotationsMustLeaveRoomForBerthsOwn(int length, boolean allowed) {
        assertThat(
                        admit(GpuInjection.Mode.ENV, "somebody", pod("notes: " + "x".repeat(length)))
                                instanceof WebhookRequest.Allow)
                .isEqualTo(allowed);
    }

    @Test
    void aPodCannotBringDevicesOfItsOwn() {
        assertThat(admit(
                        GpuInjection.Mode.NRI, "somebody", pod("nvidia.cdi.k8s.io/container.main: nvidia.com/gpu=all")))
                .isInstanceOf(WebhookRequest.Deny.class);
    }

    private static WebhookRequest.Answer admit(GpuInjection.Mode mode, String user, ObjectNode pod) {
        return new Webhook(mode)
                .admission.pod(new WebhookRequest("ns", user, pod, JsonNodeFactory.instance.missingNode(), false));
    }

    private static GpuInjection injection(GpuInjection.Mode mode) {
        return GpuInjection.of(mode, Optional.empty(), Optional.empty());
    }

    private static ObjectNode pod(String annotation) {
        return new KubernetesSerialization()
                .unmarshal(
                        "metadata: {annotations: {berth.dev/vram: 4Gi, " + annotation
                                + "}}\nspec: {containers: [{name: main}]}",
                        ObjectNode.class);
    }
}
