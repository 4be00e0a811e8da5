package dev.berth.operator.app;

import static org.assertj.core.api.Assertions.assertThat;

import dev.berth.api.PowerPolicySpec;
import dev.berth.operator.queue.WaitReason;
import io.fabric8.kubernetes.api.model.resource.v1.ResourceSliceBuilder;
import io.fabric8.kubernetes.client.utils.KubernetesSerialization;
import org.junit.jupiter.api.BeforeEach;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.CsvSource;
import org.junit.jupiter.params.provider.ValueSource;

/** A node whose GPUs anything else hands out is never shared. */
class OtherAllocatorsTest {
    private static final String POLICY = new KubernetesSerialization().asJson(PowerPolicySpec.DEFAULTS);

    private final Rig rig = new Rig();

    @BeforeEach
    void aPodWaitsForAnEmptyNode() {
        rig.node("a", "devicePlugin: false");
        rig.gated("work", 1, "", "", "");
    }

    @ParameterizedTest
    @ValueSource(strings = {"nvidia.com/gpu", "nvidia.com/gpu.shared", "volcano.sh/vgpu-number", "aliyun.com/gpu-mem"})
    void aPluginThatRestartsLeavesTheNodeUnshared(String resource) {
        closedNode();
        advertise(resource, 1, 1);
        rig.start();

        advertise(resource, 1, 0);

        assertUnsharedFor(300);
    }

    @Test
    void capacityAloneClosesANodeThatWasNotKnownToHaveAPlugin() {
        advertise("nvidia.com/gpu", 1, 0);
        rig.start();

        assertUnsharedFor(5);
        assertThat(rig.sent)
                .anyMatch(sent ->
                        sent.body().contains("devicePlugin") && sent.body().contains("true"));
    }

    @Test
    void aKubeletThatRestartsLeavesTheNodeUnsharedAlsoAcrossARestartOfTheOperator() {
        closedNode();
        advertise("nvidia.com/gpu", 0, 0);
        rig.start();
        assertUnsharedFor(25);

        advertise("nvidia.com/gpu", 1, 1);
        rig.pass(1);
        advertise("nvidia.com/gpu", 0, 0);
        assertUnsharedFor(25);

        assertSharedAfter(10);
    }

    @ParameterizedTest
    @ValueSource(
            strings = {"nvidia-device-plugin-daemonset-x", "nvidia-gpu-device-plugin-small-x", "hami-device-plugin-x"})
    void aNewNodeWaitsForAPluginThatHasNotStartedYet(String name) {
        plugin(name, 2_000_001_000, "Pending");
        rig.start();
        assertUnsharedFor(120);

        closedNode();
        plugin(name, 2_000_001_000, "Running");

        assertUnsharedFor(25);
    }

    @ParameterizedTest
    @CsvSource({
        "nvidia-device-plugin-x, 0, Pending",
        "sriov-device-plugin-x, 2000001000, Pending",
        "nvidia-device-plugin-x, 2000001000, Running"
    })
    void aPodThatWillOfferNoGpuDoesNotStopTheSharing(String name, int priority, String phase) {
        plugin(name, priority, phase);
        rig.start();

        assertSharedAfter(1);
    }

    @Test
    void theGraceDoesNotRunWhileTheAgentIsNotReady() {
        closedNode();
        rig.put(
                "berth.dev/v1",
                "GpuNode",
                "a",
                "",
                "spec: {devicePlugin: true, policy: %s}, status: {observedGeneration: 1}".formatted(POLICY));
        rig.start();
        rig.pass(120);

        closedNode();

        assertUnsharedFor(25);
        assertSharedAfter(10);
    }

    @Test
    void aPodThatOutlivesItsPluginKeepsTheNodeUnshared() {
        closedNode();
        advertise("nvidia.com/gpu", 0, 0);
        holder("Running");
        rig.start();
        assertUnsharedFor(120);

        holder("Succeeded");

        assertSharedAfter(35);
    }

    @Test
    void aDraDriverKeepsTheNodeUnsharedUntilItsSlicesHaveGone() {
        closedNode();
        slice("gpu.nvidia.com");
        rig.start();
        assertUnsharedFor(120);

        rig.remove(new ResourceSliceBuilder()
                .withNewMetadata()
                .withName("slice")
                .endMetadata()
                .build());

        assertUnsharedFor(25);
        assertSharedAfter(10);
    }

    @ParameterizedTest
    @CsvSource({"nvidia.com/mig-1g.10gb, 1, Running", "nvidia.com/hostdev, 1, Running", "nvidia.com/gpu, 0, Pending"})
    void otherDevicesAndAPodThatWasGivenNoGpuDoNotStopTheSharing(String resource, int amount, String phase) {
        advertise(resource, amount, amount);
        slice("compute-domain.nvidia.com");
        holder(phase);
        rig.start();

        assertSharedAfter(1);
    }

    /** The GpuNode already says so, so no write hangs ahead of the one that carries a grant. */
    private void closedNode() {
        rig.node("a", "devicePlugin: true, policy: " + POLICY);
    }

    private void advertise(String resource, int capacity, int allocatable) {
        rig.put(
                "v1",
                "Node",
                "a",
                "",
                "status: {capacity: {%s: %d}, allocatable: {pods: 100, %1$s: %d}}"
                        .formatted(resource, capacity, allocatable));
    }

    private void holder(String phase) {
        rig.put(
                "v1",
                "Pod",
                "holder",
                "namespace: ns",
                "spec: {nodeName: a, containers: [{resources: {requests: {nvidia.com/gpu: 1}}}]}, status: {phase: %s}"
                        .formatted(phase));
    }

    private void plugin(String name, int priority, String phase) {
        rig.put(
                "v1",
                "Pod",
                name,
                "namespace: ns",
                "spec: {nodeName: a, priority: %d}, status: {phase: %s}".formatted(priority, phase));
    }

    private void slice(String driver) {
        rig.put(
                "resource.k8s.io/v1",
                "ResourceSlice",
                "slice",
                "",
                "spec: {nodeName: a, driver: %s}".formatted(driver));
    }

    private void assertUnsharedFor(int seconds) {
        for (int second = 0; second < seconds; second++) {
            rig.pass(1);
            assertThat(rig.whyWaiting("work").reason()).isEqualTo(WaitReason.NoMatchingNode);
        }
        assertThat(rig.sent).noneMatch(OtherAllocatorsTest::grants);
    }

    private void assertSharedAfter(int seconds) {
        rig.pass(seconds);
        assertThat(rig.sent).anyMatch(OtherAllocatorsTest::grants);
    }

    private static boolean grants(Rig.Sent sent) {
        return sent.body().contains("a-gpu");
    }
}
