package dev.berth.agent.app;

import static dev.berth.agent.app.AgentRig.A;
import static dev.berth.agent.app.AgentRig.grant;
import static dev.berth.agent.app.AgentRig.restored;
import static dev.berth.agent.app.FakeDriver.USABLE_MIB;
import static org.assertj.core.api.Assertions.assertThat;

import dev.berth.agent.gpu.UnavailableReason;
import dev.berth.api.GpuNodeStatusBuilder;
import dev.berth.api.GpuStatus;
import dev.berth.api.Grant;
import dev.berth.api.GrantAnswer;
import java.io.IOException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.List;
import org.junit.jupiter.api.BeforeEach;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.io.TempDir;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.ValueSource;

class LedgerTest {
    private AgentRig rig;

    @BeforeEach
    void setUp(@TempDir Path root) {
        rig = new AgentRig(root);
    }

    @Test
    void aBookingOutlastsTheSpecThePodAndTheLastProcess() {
        Grant job = rig.admit(grant("job", 10_000));
        rig.cluster.withdraw("job");
        rig.pass();
        assertThat(rig.accepted()).as("the pod is live").containsExactly("job");

        rig.run(job, 10, 9000);
        rig.cluster.end(job);
        rig.pass();
        assertThat(rig.accepted()).as("a process is left").containsExactly("job");

        rig.driver.free(10);
        rig.cluster.propose(grant("next", USABLE_MIB));
        rig.pass();
        assertThat(rig.accepted()).containsExactly("next");
    }

    @Test
    void memoryThatOutlivesItsProcessStaysBookedUntilThePidIsReused() throws IOException {
        Grant job = rig.admit(grant("job", 10_000));
        rig.run(job, 10, 9000);
        rig.pass();
        Files.delete(rig.procFile(10, "stat"));
        Files.delete(rig.procFile(10, "cgroup"));
        rig.cluster.end(job);
        rig.pass();
        rig.pass();
        assertThat(rig.accepted()).containsExactly("job");
        assertThat(rig.gpu(A).otherMiB()).isZero();

        rig.runUnmanaged(10, 9000);
        rig.passes(5);
        assertThat(rig.accepted()).isEmpty();
        assertThat(rig.gpu(A).otherMiB()).isEqualTo(9000);
    }

    @ParameterizedTest
    @ValueSource(strings = {"failing", "lost", "no driver"})
    void aFailedReadingReleasesNothingEvenAcrossARestart(String fault) {
        Grant job = rig.admit(grant("job", 10_000));
        switch (fault) {
            case "failing" -> rig.driver.failing.put(A, UnavailableReason.NVML_QUERY_FAILED);
            case "lost" -> rig.driver.lost.add(A);
            default -> rig.driver.absent = true;
        }
        rig.cluster.end(job);
        rig.cluster.propose(grant("new", 1));
        rig.pass();
        rig.restart();
        rig.pass();
        assertThat(rig.accepted()).containsExactly("job");
        assertThat(rig.gpu(A))
                .extracting(GpuStatus::available, GpuStatus::reason, GpuStatus::usableMiB)
                .containsExactly(false, rig.driver.absent ? "driver_not_loaded" : "nvml_query_failed", USABLE_MIB);

        rig.driver.failing.clear();
        rig.driver.lost.clear();
        rig.driver.absent = false;
        rig.pass();
        assertThat(rig.accepted()).isEmpty();
        assertThat(rig.gpu(A).available()).isTrue();
    }

    @Test
    void aRefusalStandsUntilItsGrantLeavesTheSpec() {
        rig.runUnmanaged(77, USABLE_MIB);
        rig.cluster.propose(grant("job", 1000));
        rig.pass();
        rig.driver.free(77);
        rig.restart();
        rig.pass();
        assertThat(rig.answer("job").accepted()).isFalse();

        rig.cluster.withdraw("job");
        rig.pass();
        assertThat(rig.cluster.status().grants()).isEmpty();
    }

    @ParameterizedTest
    @ValueSource(strings = {"REPLY_LOST", "REQUEST_LOST"})
    void anAcceptanceStandsWhenItsWriteHasAnUnknownOutcome(FakeCluster.Fault fault) {
        rig.cluster.nextWrite = fault;
        rig.cluster.propose(grant("job", 20_000));
        rig.pass();
        rig.runUnmanaged(77, 20_000);
        rig.pass();

        assertThat(rig.accepted()).containsExactly("job");
    }

    @Test
    void anAnswerThatLostAConflictYieldsToTheStoredOnes() {
        rig.cluster.propose(grant("mine", 20_000));
        rig.cluster.nextWrite = FakeCluster.Fault.SPEC_CHANGED_MEANWHILE;
        assertThat(rig.pass()).isZero();

        Grant theirs = grant("theirs", 20_000);
        rig.cluster.propose(theirs);
        GrantAnswer stored = new GrantAnswer(
                "theirs",
                "boot-1",
                theirs.pod(),
                true,
                null,
                List.of(new GrantAnswer.Use(A, 20_000, 0)),
                false,
                null,
                null,
                null,
                null,
                null,
                null);
        rig.cluster.store(GpuNodeStatusBuilder.builder()
                .bootId("boot-1")
                .grants(List.of(stored))
                .observedGeneration(1)
                .build());
        rig.pass();

        assertThat(rig.accepted()).containsExactly("theirs");
    }

    @Test
    void answersSurviveTheGpuNode() {
        Grant job = grant("job", 20_000);
        rig.cluster.propose(job);
        rig.pass();
        rig.cluster.delete();
        rig.pass();
        rig.cluster.recreate(List.of(grant("ahead", 20_000), job));
        rig.pass();

        assertThat(rig.accepted()).containsExactly("job");
    }

    @Test
    void pinnedPodsAndRestoredGrantsAreBookedFirstAndUnchecked() {
        rig.cluster.bind(grant("bound", 20_000));
        rig.cluster.propose(grant("new", 1), restored(grant("unbound", 20_000)));
        rig.pass();

        assertThat(rig.accepted()).containsExactly("bound", "unbound");
    }

    @Test
    void aPinOverridesARefusal() {
        Grant job = grant("job", USABLE_MIB + 1);
        rig.cluster.propose(job);
        rig.pass();
        rig.cluster.bind(job);
        rig.pass();

        assertThat(rig.answer("job"))
                .extracting(GrantAnswer::accepted, GrantAnswer::refusal)
                .containsExactly(true, null);
    }

    @Test
    void nothingOfAnEarlierBootIsTrusted() {
        rig.cluster.propose(grant("accepted", 20_000), grant("refused", 5000));
        rig.pass();
        rig.reboot();
        rig.cluster.subtractStrangers();
        rig.runUnmanaged(77, 10_000);
        rig.pass();

        assertThat(rig.accepted()).containsExactly("refused");
        assertThat(rig.cluster.status().grants())
                .extracting(GrantAnswer::bootId)
                .containsOnly("boot-1+");
    }
}
