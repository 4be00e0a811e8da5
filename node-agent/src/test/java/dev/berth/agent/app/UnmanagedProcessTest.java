package dev.berth.agent.app;

import static dev.berth.agent.app.AgentRig.A;
import static dev.berth.agent.app.AgentRig.B;
import static dev.berth.agent.app.AgentRig.grant;
import static org.assertj.core.api.Assertions.assertThat;

import dev.berth.agent.event.AgentEvent;
import dev.berth.api.GpuNodeStatus;
import dev.berth.api.Grant;
import dev.berth.api.IgnoredProcess;
import java.io.IOException;
import java.nio.file.Files;
import java.nio.file.Path;
import org.junit.jupiter.api.BeforeEach;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.io.TempDir;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.ValueSource;

class UnmanagedProcessTest {
    private static final String IGNORE_77 = "{ignoredProcesses: [{gpu: 0, pid: 77}]}";

    private AgentRig rig;

    @BeforeEach
    void setUp(@TempDir Path root) {
        rig = new AgentRig(root);
        rig.runUnmanaged(77, 12_288);
    }

    @Test
    void unmanagedProcessesBlockTheirGpuUntilTheyEnd() {
        rig.runUnmanaged(9, 1);
        rig.cluster.propose(grant("small", 1, A), grant("elsewhere", 1, B));
        rig.pass();
        assertThat(rig.gpu(A).reason()).isEqualTo("unmanaged(pid=9,77)");
        assertThat(rig.accepted()).containsExactly("elsewhere");

        rig.driver.free(9);
        rig.driver.free(77);
        rig.pass();
        assertThat(rig.gpu(A).available()).isTrue();
        assertThat(rig.events).containsExactly(AgentEvent.GpuUnavailable, AgentEvent.GpuAvailable);
    }

    @ParameterizedTest
    @ValueSource(strings = {"{policy: {unmanagedProcesses: Subtract}}", IGNORE_77})
    void anUnmanagedProcessThatDoesNotBlockStillHoldsItsMemory(String patch) {
        rig.cluster.patchSpec(patch);
        rig.cluster.propose(grant("large", 16_384), grant("rest", 12_288));
        rig.pass();

        assertThat(rig.accepted()).containsExactly("rest");
        assertThat(rig.answer("large").refusal()).contains("PID 77");
    }

    @ParameterizedTest
    @ValueSource(strings = {"nvidia-cuda-mps", "Xorg"})
    void serversNeverBlock(String name) {
        rig.writeProc(77, "stat", "77 (%s) S %s1 0 2000 0 0\n".formatted(name, "0 ".repeat(16)));
        rig.pass();

        assertThat(rig.gpu(A).available()).isTrue();
        assertThat(rig.gpu(A).otherMiB()).isEqualTo(12_288);
    }

    @ParameterizedTest
    @ValueSource(strings = {"seen to end", "between polls", "while the agent is down", "after a reboot"})
    void anEntryNeverPassesToAReusedPid(String when) {
        rig.cluster.patchSpec(IGNORE_77);
        rig.pass();
        rig.restart();
        rig.pass();
        assertThat(rig.gpu(A).reason()).isEqualTo("manual_ignore(gpu=0,pid=77)");

        switch (when) {
            case "seen to end" -> {
                rig.driver.free(77);
                rig.pass();
                assertThat(rig.gpu(A).reason()).isNull();
                rig.runUnmanaged(77, 100);
            }
            case "after a reboot" -> rig.reboot();
            case "while the agent is down" -> {
                rig.restart();
                rig.writeStat(77, 3000);
            }
            default -> rig.writeStat(77, 3000);
        }
        rig.pass();
        assertThat(rig.gpu(A).reason()).isEqualTo("unmanaged(pid=77)");
        assertThat(rig.cluster.status().ignoredProcesses().getFirst().state()).isEqualTo(IgnoredProcess.State.Lapsed);
    }

    @Test
    void anEntryForAPidThatIsNotOnThatGpuIsAnErrorAndStaysOne() {
        rig.cluster.patchSpec("{ignoredProcesses: [{gpu: 1, pid: 77}, {gpu: 9, pid: 77}]}");
        rig.pass();
        rig.driver.hold(B, 77, 100);
        rig.pass();

        assertThat(rig.gpu(B).reason()).isEqualTo("unmanaged(pid=77)");
        assertThat(rig.condition(GpuNodeStatus.ENTRIES_VALID).getMessage())
                .contains("PID 77 is not on GPU 1", "not on GPU 9");
        assertThat(rig.events).filteredOn(AgentEvent.EntryInvalid::equals).hasSize(2);
    }

    @ParameterizedTest
    @ValueSource(strings = {"1", "'1'", "gpu-B"})
    void aCordonedGpuKeepsItsWorkAndTakesNoMore(String name) {
        rig.admit(AgentRig.owned(grant("running", 1, B), "owner"));
        rig.cluster.patchSpec("{cordonedGpus: [%s, nonsense]}".formatted(name));
        rig.cluster.propose(grant("new", 1, B));
        rig.pass();

        assertThat(rig.answer("new").refusal()).contains("cordoned");
        assertThat(rig.answer("running").alarm()).isNull();
        assertThat(rig.condition(GpuNodeStatus.ENTRIES_VALID).getMessage()).contains("no GPU \"nonsense\"");
    }

    @Test
    void leakedMemoryStaysItsPodsAcrossARestart() throws IOException {
        Grant job = rig.admit(grant("job", 1000, B));
        rig.run(job, 10, 1000);
        rig.pass();
        rig.pass();
        Files.delete(rig.procFile(10, "stat"));
        rig.cluster.end(job);
        rig.restart();
        rig.pass();
        rig.pass();

        assertThat(rig.accepted()).containsExactly("job");
        assertThat(rig.gpu(B).otherMiB()).isZero();
    }
}
