package dev.berth.agent.app;

import static dev.berth.agent.app.AgentRig.A;
import static dev.berth.agent.app.AgentRig.B;
import static dev.berth.agent.app.AgentRig.exclusive;
import static dev.berth.agent.app.AgentRig.grant;
import static dev.berth.agent.app.FakeDriver.USABLE_MIB;
import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.tuple;

import dev.berth.agent.gpu.UnavailableReason;
import dev.berth.api.GpuNodeStatus;
import dev.berth.api.GpuShare;
import dev.berth.api.GpuStatus;
import dev.berth.api.Grant;
import dev.berth.api.PodRef;
import java.nio.file.Path;
import java.time.Duration;
import java.util.List;
import org.junit.jupiter.api.BeforeEach;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.io.TempDir;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.CsvSource;

class AdmissionTest {
    private AgentRig rig;

    @BeforeEach
    void setUp(@TempDir Path root) {
        rig = new AgentRig(root);
    }

    @Test
    void answersABatchInOrderInOneWrite() {
        rig.cluster.propose(grant("z", 20_000), grant("y", 5000), grant("x", USABLE_MIB - 20_000), grant("w", 1));
        rig.pass();

        assertThat(rig.accepted()).containsExactlyInAnyOrder("z", "x");
        assertThat(rig.cluster.writes).isOne();
        assertThat(rig.cluster.status().observedGeneration()).isEqualTo(2);
        assertThat(rig.gpu(A).grantedMiB()).isEqualTo(USABLE_MIB);
    }

    @Test
    void aRefusalNamesTheUnmanagedProcessInTheWayAndComesWithItsFigures() {
        rig.cluster.subtractStrangers();
        rig.pass();
        rig.runUnmanaged(77, 12_288);
        rig.cluster.propose(grant("big", 16_384));
        rig.passAfter(Duration.ZERO);

        assertThat(rig.answer("big").refusal()).contains("12288 MiB free", "PID 77 \"python\"");
        assertThat(rig.gpu(A).otherMiB()).isEqualTo(12_288);
        assertThat(rig.gpu(A).otherProcesses()).containsExactly(new GpuStatus.OtherProcess(77, "python", 12_288L));
    }

    @ParameterizedTest
    @CsvSource({"1000, 10000", "10000, 10000", "12000, 12000"})
    void aPodCountsWithItsGrantOrItsUseWhicheverIsMore(long usedMiB, long countedMiB) {
        rig.run(rig.admit(grant("first", 10_000)), 10, usedMiB);
        rig.cluster.propose(grant("over", USABLE_MIB - countedMiB + 1), grant("rest", USABLE_MIB - countedMiB));
        rig.pass();

        assertThat(rig.accepted()).containsExactly("first", "rest");
        assertThat(rig.gpu(A).otherMiB()).isZero();
    }

    @ParameterizedTest
    @CsvSource({"6000, 6000, 0", "11000, 10000, 1000"})
    void aPodOfUnknownUseIsCountedOnce(long heldMiB, long usedMiB, long otherMiB) {
        rig.driver.hidesProcessMemory = true;
        rig.run(rig.admit(grant("first", 10_000)), 10, heldMiB);
        rig.cluster.propose(grant("rest", USABLE_MIB - 10_000 - otherMiB));
        rig.pass();

        assertThat(rig.answer("first").gpus().getFirst().usedMiB()).isEqualTo(usedMiB);
        assertThat(rig.gpu(A).otherMiB()).isEqualTo(otherMiB);
        assertThat(rig.accepted()).contains("rest");
    }

    @ParameterizedTest
    @CsvSource({"4, true", "16, true", "17, false"})
    void onlyAFewUnlistedMebibytesLeaveAGpuEmpty(long unlistedMiB, boolean fits) {
        rig.driver.unlistedMiB = unlistedMiB;
        rig.cluster.propose(grant("whole", USABLE_MIB));
        rig.pass();

        assertThat(rig.answer("whole").accepted()).isEqualTo(fits);
    }

    @Test
    void aPodOnAGpuThatItWasNotGivenIsAnUnmanagedProcessThere() {
        rig.run(rig.admit(grant("stray", 1000)), 10, 1000);
        rig.driver.hold(B, 10, 5);
        rig.pass();
        rig.pass();

        assertThat(rig.gpu(A).otherMiB()).isZero();
        assertThat(rig.gpu(B).otherMiB()).isEqualTo(5);
    }

    @Test
    void anExclusiveGrantSharesWithNobody() {
        rig.cluster.propose(
                exclusive(grant("alone", 1, A)),
                grant("beside", 1, A),
                grant("shared", 1, B),
                exclusive(grant("late", 1, B)));
        rig.pass();

        assertThat(rig.accepted()).containsExactly("alone", "shared");
    }

    @Test
    void aRefusalNamesNoPodOfAnotherNamespace() {
        Grant other =
                new Grant("g", new PodRef("acme", "merger", "u", null), List.of(new GpuShare(A, 1)), true, 0, false);
        rig.cluster.propose(other, grant("beside", 1, A));
        rig.pass();

        assertThat(rig.answer("beside").refusal()).isNotEmpty().doesNotContain("acme", "merger");
    }

    @Test
    void aGrantOfSeveralGpusIsBookedOnAllOrNone() {
        rig.cluster.propose(grant("full", USABLE_MIB, B), grant("pair", 1, A, B));
        rig.pass();

        assertThat(rig.answer("pair").refusal()).startsWith("GPU 1 ");
        assertThat(rig.gpu(A).grantedMiB()).isZero();
    }

    @Test
    void followsThePolicy() {
        rig.cluster.configure("1Gi", 2, false);
        rig.cluster.propose(grant("large", USABLE_MIB - 1023), grant("one", 1), grant("two", 1), grant("three", 1));
        rig.pass();

        assertThat(rig.accepted()).containsExactly("one", "two");
        assertThat(rig.answer("three").refusal()).contains("maxPodsPerGpu is 2");
    }

    @Test
    void aPolicyThatCannotBeReadGivesTheDefaults() {
        rig.cluster.configure("lots", 32, false);
        rig.pass();

        assertThat(rig.gpu(A).usableMiB()).isEqualTo(USABLE_MIB);
    }

    @Test
    void aMalformedGrantHoldsUpNoOther() {
        rig.cluster.propose(
                grant("twice", 20_000, A, A),
                grant("zero", 0),
                grant("huge", Long.MAX_VALUE),
                grant("elsewhere", 1, "GPU-x"),
                grant("good", 1));
        rig.pass();

        assertThat(rig.accepted()).containsExactly("good");
        assertThat(rig.cluster.status().grants()).hasSize(5);
    }

    @Test
    void aNodeWithTheDevicePluginIsWatchedButNotShared() {
        rig.cluster.configure("0Mi", 32, true);
        rig.cluster.propose(grant("one", 1));
        rig.pass();

        assertThat(rig.answer("one").refusal()).contains("device_plugin");
        assertThat(rig.cluster.status().gpus())
                .extracting(GpuStatus::available, GpuStatus::reason)
                .containsOnly(tuple(false, "device_plugin"));
        assertThat(rig.condition(GpuNodeStatus.READY).getStatus()).isEqualTo("True");
        assertThat(rig.condition(GpuNodeStatus.SHARING).getStatus()).isEqualTo("False");
        assertThat(rig.condition(GpuNodeStatus.SHARING).getMessage())
                .contains("nvidia.com/gpu.deploy.device-plugin=false");
    }

    @Test
    void aGpuWithoutTheMemoryQueryIsLeftOutAndTheRestGoOn() {
        rig.driver.failing.put(A, UnavailableReason.MEMORY_NOT_SUPPORTED);
        rig.cluster.propose(grant("on-a", 1, A), grant("on-b", 1, B));
        rig.pass();

        assertThat(rig.accepted()).containsExactly("on-b");
        assertThat(rig.gpu(A).reason()).isEqualTo("memory_not_supported");
        assertThat(rig.condition(GpuNodeStatus.READY).getMessage()).contains("GPU 0: it failed");
    }

    @Test
    void waitsForTheDriver() {
        rig.driver.absent = true;
        rig.pass();
        assertThat(rig.condition(GpuNodeStatus.READY).getReason()).isEqualTo("NoDriver");

        rig.driver.absent = false;
        rig.pass();
        assertThat(rig.condition(GpuNodeStatus.READY).getStatus()).isEqualTo("True");
    }
}
