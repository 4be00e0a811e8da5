package dev.berth.agent.app;

import static org.assertj.core.api.Assertions.assertThat;

import dev.berth.agent.event.AgentEvent;
import dev.berth.agent.gpu.health.GpuHealth;
import dev.berth.agent.gpu.nvml.NvmlDriver;
import dev.berth.agent.gpu.nvml.NvmlPower;
import dev.berth.agent.gpu.nvml.NvmlTimeouts;
import dev.berth.agent.gpu.nvml.SimulatedNode;
import dev.berth.api.DisruptionCause;
import dev.berth.api.GpuNodeStatus;
import dev.berth.api.GpuStatus;
import dev.berth.api.Grant;
import dev.berth.api.PodExit;
import dev.berth.api.RecoveryAction;
import java.nio.file.Path;
import java.time.Duration;
import java.util.List;
import java.util.Optional;
import java.util.Set;
import org.junit.jupiter.api.AfterEach;
import org.junit.jupiter.api.BeforeEach;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.io.TempDir;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.CsvSource;
import org.junit.jupiter.params.provider.ValueSource;

/** XIDs, ECC errors and resets of the simulated C library, through the shipped binding and the agent's passes. */
class XidTest {
    /** Only the first of these gives a recovery action. */
    private static final String NEW_DRIVER = "580.82.07";

    private static final String OLD_DRIVER = "550.54.15";

    private SimulatedNode node;
    private NvmlDriver driver;
    private AgentRig rig;
    private Grant pod;

    @BeforeEach
    void setUp(@TempDir Path root) throws Exception {
        node = new SimulatedNode(root);
        node.plugIn();
        driver = openDriver();
        rig = new AgentRig(root, Optional.of(driver));
        rig.pass();
        pod = admit("first", 0);
    }

    @AfterEach
    void tearDown() throws Exception {
        node.fault("clear");
        driver.close();
        node.close();
    }

    @ParameterizedTest
    @ValueSource(strings = {NEW_DRIVER, OLD_DRIVER})
    void anInformationalOrApplicationXidDisturbsNobodyAndIsCounted(String version) throws Exception {
        node.fault("driver-version " + version);
        List<Integer> xids = List.of(8, 13, 31, 32, 43, 45, 63, 63, 68, 69, 92, 94, 121, 154);
        for (int xid : xids) {
            node.fault("--gpu 0 xid " + xid);
        }
        rig.passes(2);

        assertThat(gpu(0).available()).isTrue();
        assertThat(rig.answer("first").alarm()).isNull();
        assertThat(rig.events).containsOnly(AgentEvent.GpuXid).hasSize(xids.size() - 1);
        assertThat(rig.metrics().lines().filter(line -> line.startsWith("berth_gpu_xid_errors_total")))
                .hasSize(xids.size() - 1)
                .allMatch(line -> line.contains("gpu=\"0\""))
                .anyMatch(line -> line.endsWith("xid=\"63\"} 2.0"));
    }

    @ParameterizedTest
    @CsvSource({
        NEW_DRIVER + ", 79, Reboot",
        NEW_DRIVER + ", 119, Reset",
        NEW_DRIVER + ", 95, Reset",
        OLD_DRIVER + ", 119, Reset",
        OLD_DRIVER + ", 79, Reboot"
    })
    void aFatalXidKeepsTheGpuOutUntilItIsReset(String version, int xid, RecoveryAction action) throws Exception {
        node.fault("driver-version " + version);
        letTheEnergyCounterRise();
        node.fault("--gpu 0 xid " + xid);
        rig.pass();
        assertThat(rig.answer("first").alarm().cause()).isEqualTo(DisruptionCause.GpuFailed);
        assertThat(gpu(0).fault().action()).isEqualTo(action);
        assertThat(rig.metrics()).containsPattern("berth_gpu_recovery_action\\{action=\"" + action + "\",gpu=\"0\"");

        node.fault("clear");
        rig.cluster.end(pod);
        passesFor(Duration.ofMinutes(2));
        restartAgent(() -> {});
        passesFor(Duration.ofMinutes(2));
        assertThat(gpu(0).reason()).isEqualTo("fatal_xid(xid=" + xid + ")");
        assertThat(rig.accepted()).isEmpty();

        resetAndExpectGpuBack();
    }

    @ParameterizedTest
    @CsvSource({"xid 119, reset_required", "xid 79, reboot_required", "ecc 2, ecc_errors(count=2)"})
    void aFaultWhileTheAgentIsDownIsFoundAtItsStart(String fault, String reason) throws Exception {
        restartAgent(() -> node.fault("--gpu 0 " + fault));
        rig.cluster.propose(AgentRig.grant("next", 1, gpu(0).uuid()));
        rig.pass();

        assertThat(gpu(0).reason()).isEqualTo(reason);
        assertThat(rig.accepted()).containsExactly("first");
        assertThat(rig.answer("first").alarm().cause()).isEqualTo(DisruptionCause.GpuFailed);
        resetAndExpectGpuBack();
    }

    @ParameterizedTest
    @ValueSource(strings = {NEW_DRIVER, OLD_DRIVER})
    void aResetWhileTheAgentIsDownIsNoticed(String version) throws Exception {
        node.fault("driver-version " + version);
        letTheEnergyCounterRise();
        node.fault("--gpu 0 xid 119");
        rig.pass();
        restartAgent(() -> node.fault("--gpu 0 reset"));
        rig.pass();

        assertThat(gpu(0).available()).isTrue();
    }

    @Test
    void aFaultOutlastsTheGpuNodeAndItsAgentButNotTheBoot() throws Exception {
        node.fault("driver-version " + OLD_DRIVER);
        node.fault("--gpu 0 xid 119");
        rig.pass();
        rig.cluster.delete();
        rig.pass();
        rig.cluster.recreate(List.of());
        rig.restart();
        rig.passes(2);
        assertThat(gpu(0).reason()).isEqualTo("fatal_xid(xid=119)");

        rig.reboot();
        rig.passes(2);
        assertThat(gpu(0).available()).isTrue();
    }

    @ParameterizedTest
    @ValueSource(strings = {"error all 999", "hang all"})
    void anXidArrivesFromAGpuWhoseQueriesFail(String failure) throws Exception {
        node.fault("--gpu 0 " + failure);
        rig.pass();
        node.fault("--gpu 0 xid 119");
        rig.passes(2);

        assertThat(gpu(0).reason()).isEqualTo("fatal_xid(xid=119)");
        assertThat(rig.answer("first").alarm().cause()).isEqualTo(DisruptionCause.GpuFailed);
        assertThat(gpu(1).available()).isTrue();
    }

    @Test
    void onlyTheFaultyGpuIsClosedAndTheOtherGoesOn() throws Exception {
        assertThat(node.tryReset(0)).as("while the agent has it open").isFalse();
        node.fault("--gpu 0 xid 119");
        rig.pass();
        admit("second", 1);
        passesFor(Duration.ofSeconds(12));
        assertThat(rig.answer("second").idleSince()).isNotNull();
        int writes = rig.cluster.writes;
        passesFor(Duration.ofSeconds(13));
        assertThat(rig.cluster.writes).as("writes while nothing changes").isEqualTo(writes);
        assertThat(rig.condition(GpuNodeStatus.READY).getStatus()).isEqualTo("True");

        NvmlPower power = new NvmlPower(driver);
        assertThat(power.readSensors(Set.of(gpu(0).uuid()), Set.of())
                        .get(gpu(0).uuid())
                        .sample()
                        .powerW())
                .isEmpty();
        assertThat(power.readSensors(Set.of(gpu(1).uuid()), Set.of())
                        .get(gpu(1).uuid())
                        .sample()
                        .powerW())
                .isPresent();
        assertThat(rig.quickSampleAfter(Duration.ofMillis(500))).isEmpty();
        assertThat(node.tryReset(1)).isFalse();
        assertThat(node.tryReset(0)).isTrue();

        node.fault("--gpu 1 xid 120");
        rig.pass();
        assertThat(gpu(1).reason()).isEqualTo("fatal_xid(xid=120)");
    }

    @Test
    void aClosedGpuStaysBookedAndCannotBeResetUntilItsProcessesHaveEnded() throws Exception {
        rig.adopt(pod, node.run("--vram 500Mi"));
        rig.pass();
        node.fault("--gpu 0 xid 119");
        rig.cluster.end(pod);
        rig.passes(3);
        assertThat(rig.accepted()).containsExactly("first");
        assertThat(node.tryReset(0)).isFalse();

        node.close();
        rig.pass();
        assertThat(rig.accepted()).isEmpty();
        resetAndExpectGpuBack();
    }

    @ParameterizedTest
    @CsvSource({
        NEW_DRIVER + ", xid 48, drain_and_reset(xid=48)",
        NEW_DRIVER + ", xid 74, drain_and_reset(xid=74)",
        OLD_DRIVER + ", xid 48, drain_and_reset(xid=48)",
        OLD_DRIVER + ", xid 999, drain_and_reset(xid=999)",
        OLD_DRIVER + ", ecc 1, ecc_errors(count=1)"
    })
    void aDrainingGpuKeepsItsPodsAndIsClosedWhenTheyHaveEnded(String version, String fault, String reason)
            throws Exception {
        node.fault("driver-version " + version);
        letTheEnergyCounterRise();
        node.fault("--gpu 0 " + fault);
        rig.passes(2);
        assertThat(gpu(0).reason()).isEqualTo(reason);
        assertThat(rig.answer("first").alarm()).isNull();
        assertThat(node.tryReset(0)).isFalse();

        rig.cluster.end(pod);
        rig.passes(2);
        resetAndExpectGpuBack();
    }

    @ParameterizedTest
    @ValueSource(ints = {109, 145, 999})
    void theDriverDecidesWhereTheCatalogDoesNot(int xid) throws Exception {
        node.fault("--gpu 0 xid " + xid);
        rig.pass();

        assertThat(gpu(0).available()).isTrue();
    }

    @Test
    void aContainedEccErrorLeavesTheGpuInServiceAlsoAfterARestart() throws Exception {
        node.fault("--gpu 0 xid 94");
        node.fault("--gpu 0 ecc 1");
        rig.pass();
        restartAgent(() -> {});
        rig.pass();

        assertThat(gpu(0).available()).isTrue();
        assertThat(rig.answer("first").alarm()).isNull();
    }

    @ParameterizedTest
    @CsvSource({
        "--gpu 0 xid 94, 1, Interrupted",
        "--gpu 0 xid 94, 61, Failed",
        "--gpu 1 xid 94, 1, Failed",
        "--gpu 0 xid 31, 1, Failed",
        "--gpu 0 xid 48, 61, Interrupted"
    })
    void onlyThePodThatAHardwareErrorEndsRunsAgain(String fault, int secondsLater, PodExit.Result result)
            throws Exception {
        admit("neighbour", 0);
        rig.cluster.requestCheckpoint(pod, "so-that-its-exit-is-recorded");
        node.fault(fault);
        rig.pass();
        rig.cluster.setPhase(pod, "Failed");
        rig.passAfter(Duration.ofSeconds(secondsLater));

        assertThat(rig.cluster.status().exits()).extracting(PodExit::result).containsExactly(result);
        assertThat(rig.answer("neighbour").alarm()).isNull();
    }

    private interface Step {
        void run() throws Exception;
    }

    /** The new agent has a driver of its own, which has seen no XID. */
    private void restartAgent(Step whileDown) throws Exception {
        driver.close();
        whileDown.run();
        driver = openDriver();
        rig.restartWith(driver);
    }

    private static NvmlDriver openDriver() {
        return new NvmlDriver(
                SimulatedNode.LIBRARIES.resolve("libnvidia-ml.so.1").toString(),
                NvmlTimeouts.waitingFor(Duration.ofSeconds(2)));
    }

    private Grant admit(String id, int index) {
        return rig.admit(AgentRig.owned(AgentRig.grant(id, 1000, gpu(index).uuid()), "owner"));
    }

    /** An old driver shows a reset only through this counter, which must then be lower than it was. */
    private void letTheEnergyCounterRise() throws Exception {
        node.run("--vram 1Mi");
        Thread.sleep(300);
        node.close();
    }

    private void resetAndExpectGpuBack() throws Exception {
        node.fault("--gpu 0 reset");
        rig.passAfter(GpuHealth.RESET_CHECK_INTERVAL);
        rig.pass();
        assertThat(gpu(0)).extracting(GpuStatus::available, GpuStatus::fault).containsExactly(true, null);
    }

    private void passesFor(Duration time) {
        for (long seconds = 0; seconds < time.toSeconds(); seconds += 5) {
            rig.passAfter(Duration.ofSeconds(5));
        }
    }

    private GpuStatus gpu(int index) {
        return rig.cluster.status().gpus().get(index);
    }
}
