package dev.berth.agent.app;

import static org.assertj.core.api.Assertions.assertThat;
import static org.awaitility.Awaitility.await;

import dev.berth.agent.gpu.nvml.NvmlDriver;
import dev.berth.agent.gpu.nvml.NvmlTimeouts;
import dev.berth.agent.gpu.nvml.SimulatedNode;
import dev.berth.api.Alarm;
import dev.berth.api.DisruptionCause;
import dev.berth.api.GpuStatus;
import dev.berth.api.Grant;
import java.nio.file.Path;
import java.time.Duration;
import java.util.Optional;
import org.junit.jupiter.api.AfterEach;
import org.junit.jupiter.api.BeforeEach;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.io.TempDir;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.CsvSource;

/** Each fault of the simulated C library, through the shipped binding and the agent's passes. */
class HealthTest {
    private final NvmlDriver driver = new NvmlDriver(
            SimulatedNode.LIBRARIES.resolve("libnvidia-ml.so.1").toString(),
            NvmlTimeouts.waitingFor(Duration.ofSeconds(1)));
    private SimulatedNode node;
    private AgentRig rig;

    @BeforeEach
    void setUp(@TempDir Path root) throws Exception {
        node = new SimulatedNode(root);
        node.plugIn();
        rig = new AgentRig(root, Optional.of(driver));
        passUntilBothAreAvailable();
        rig.admit(AgentRig.owned(AgentRig.grant("running", 1000, gpu(0).uuid()), "owner"));
    }

    @AfterEach
    void tearDown() throws Exception {
        node.fault("clear");
        driver.close();
        node.close();
    }

    @ParameterizedTest
    @CsvSource({
        "error nvmlDeviceGetMemoryInfo 999, nvml_query_failed, false",
        "error nvmlDeviceGetTotalEccErrors 999, nvml_query_failed, false",
        "error nvmlDeviceGetMemoryInfo 3, memory_not_supported, false",
        "mig, mig_enabled, false",
        "hang all, nvml_timeout, false",
        "hang nvmlDeviceGetComputeRunningProcesses, nvml_timeout, false",
        "error nvmlDeviceGetFieldValues 999, nvml_query_failed, false",
        "error all 16, reset_required, true",
        "ecc 2, ecc_errors(count=2), true",
        "lost, gpu_lost, true"
    })
    void oneGpuGoesOutOfServiceAloneAndComesBack(String fault, String reason, boolean dead) throws Exception {
        node.fault("--gpu 0 " + fault);
        // A call's time limit runs from its start, which on a busy machine is later than the start of the pass.
        await().pollInSameThread().pollDelay(Duration.ZERO).until(() -> {
            rig.pass();
            return gpu(0).reason() != null;
        });
        rig.cluster.propose(AgentRig.grant("on-0", 1, gpu(0).uuid()), AgentRig.grant("on-1", 1, gpu(1).uuid()));
        rig.pass();

        assertThat(gpu(0).reason()).isEqualTo(reason);
        assertThat(rig.accepted()).containsExactly("on-1", "running");
        assertThat(Optional.ofNullable(rig.answer("running").alarm()).map(Alarm::cause))
                .isEqualTo(dead ? Optional.of(DisruptionCause.GpuFailed) : Optional.empty());

        node.fault("clear");
        passUntilBothAreAvailable();
    }

    @ParameterizedTest
    @CsvSource({
        "PROHIBITED, compute_prohibited, false, on-1 running",
        "EXCLUSIVE_PROCESS, , true, on-1 running",
        "DEFAULT, , false, on-0 on-1 running"
    })
    void theComputeModeDecidesWhetherAGpuTakesASecondPod(String mode, String reason, boolean exclusive, String accepted)
            throws Exception {
        node.fault("--gpu 0 compute-mode " + mode);
        rig.cluster.propose(AgentRig.grant("on-0", 1, gpu(0).uuid()), AgentRig.grant("on-1", 1, gpu(1).uuid()));
        rig.pass();

        assertThat(gpu(0))
                .extracting(GpuStatus::reason, GpuStatus::exclusiveProcess)
                .containsExactly(reason, exclusive);
        assertThat(rig.accepted()).containsExactly(accepted.split(" "));
        assertThat(rig.answer("running").alarm()).isNull();
    }

    @Test
    void anEmptyGpuInExclusiveProcessModeTakesOnlyOneOfTwoGrants() throws Exception {
        node.fault("--gpu 1 compute-mode EXCLUSIVE_PROCESS");
        rig.cluster.propose(AgentRig.grant("first", 1, gpu(1).uuid()), AgentRig.grant("second", 1, gpu(1).uuid()));
        rig.pass();

        assertThat(rig.accepted()).containsExactly("first", "running");
    }

    @ParameterizedTest
    @CsvSource({"no-driver, driver_not_loaded", "reload, driver_reloaded", "hang nvmlDeviceGetCount, nvml_timeout"})
    void theDriverGoesAndComesBackWithItsXids(String fault, String reason) throws Exception {
        node.fault(fault);
        rig.pass();
        assertThat(rig.cluster.status().gpus()).extracting(GpuStatus::reason).containsExactly(reason, reason);
        assertThat(rig.answer("running").alarm()).isNull();

        node.fault("clear");
        passUntilBothAreAvailable();
        node.fault("--gpu 1 xid 79");
        rig.pass();
        assertThat(gpu(1).reason()).isEqualTo("fatal_xid(xid=79)");
    }

    @Test
    void aLostGpuReleasesAPodWhoseProcessesHaveEnded() throws Exception {
        Grant pod = rig.cluster.grants().getFirst();
        rig.adopt(pod, node.run("--vram 500Mi"));
        rig.pass();
        node.fault("--gpu 0 lost");
        rig.cluster.end(pod);
        rig.pass();
        assertThat(rig.accepted()).containsExactly("running");

        node.close();
        rig.pass();
        assertThat(rig.accepted()).isEmpty();
    }

    @Test
    void anUnmanagedProcessBlocksAGpuInExclusiveProcessModeUnderEveryPolicy() throws Exception {
        node.fault("--gpu 0 compute-mode EXCLUSIVE_PROCESS");
        rig.cluster.subtractStrangers();
        node.run("--vram 100Mi --graphics");
        long pid = node.run("--vram 100Mi");
        rig.pass();

        assertThat(gpu(0).reason()).isEqualTo("exclusive_process(pid=" + pid + ")");
    }

    @Test
    void aDisplayServerCountsAsMemoryAndAnMpsClientBlocks() throws Exception {
        node.run("--vram 100Mi --graphics");
        rig.pass();
        rig.pass();
        assertThat(gpu(0).available()).isTrue();
        assertThat(gpu(0).otherMiB()).isEqualTo(100);

        long client = node.run("--vram 100Mi --mps");
        rig.pass();
        assertThat(gpu(0).reason()).isEqualTo("unmanaged(pid=" + client + ")");
    }

    private GpuStatus gpu(int index) {
        return rig.cluster.status().gpus().get(index);
    }

    private void passUntilBothAreAvailable() throws InterruptedException {
        for (int pass = 0; pass < 1000 && available() < 2; pass++) {
            rig.passAfter(Duration.ofSeconds(10));
            Thread.sleep(10);
        }
        assertThat(available()).isEqualTo(2);
    }

    private long available() {
        return rig.cluster.status().gpus().stream().filter(GpuStatus::available).count();
    }
}
