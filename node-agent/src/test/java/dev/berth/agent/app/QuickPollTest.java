package dev.berth.agent.app;

import static dev.berth.agent.app.AgentRig.A;
import static dev.berth.agent.app.AgentRig.B;
import static dev.berth.agent.app.AgentRig.grant;
import static org.assertj.core.api.Assertions.assertThat;

import dev.berth.api.CheckpointReport;
import dev.berth.api.Grant;
import dev.berth.api.GrantAnswer;
import dev.berth.request.CheckpointSignal;
import java.io.IOException;
import java.nio.file.Path;
import java.time.Duration;
import java.util.Optional;
import java.util.concurrent.CompletableFuture;
import org.junit.jupiter.api.BeforeEach;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.io.TempDir;

/** When a glance stands in for a pass. */
class QuickPollTest {
    private static final Duration POLL = Duration.ofMillis(500);
    private static final Duration QUICK_POLL = Duration.ofMillis(100);

    private AgentRig rig;
    private Grant job;

    @BeforeEach
    void setUp(@TempDir Path root) {
        rig = new AgentRig(root);
        job = rig.admit(grant("job", 1000));
        rig.run(job, 10, 100);
        rig.passAfter(rig.pass());
        rig.passAfter(Duration.ofMinutes(1));
    }

    @Test
    void aCalmNodeGetsAPassEveryFiveSeconds() {
        for (int poll = 1; poll < 10; poll++) {
            assertThat(rig.quickSampleAfter(POLL)).contains(POLL);
        }
        assertThat(rig.quickSampleAfter(POLL)).isEmpty();
    }

    @Test
    void memoryThatRisesCallsForAPassAndThenForThreeSecondsOfFastSamples() {
        rig.driver.hold(A, 10, 101);
        assertThat(rig.quickSampleAfter(POLL)).isEmpty();

        rig.pass();
        assertThat(rig.quickSampleAfter(QUICK_POLL)).contains(QUICK_POLL);
        assertThat(rig.quickSampleAfter(Duration.ofSeconds(3))).isEmpty();
        assertThat(rig.pass()).isEqualTo(POLL);
    }

    @Test
    void aWriteThatIsStoredCallsForNoPassUnlessOneRanMeanwhile() {
        assertThat(sampleAfterWrite("alone", () -> {})).isPresent();
        assertThat(sampleAfterWrite("overtaken", rig::pass)).isEmpty();
    }

    @Test
    void aWriteThatFailsCallsForAPass() {
        assertThat(sampleAfterWrite("lost", () -> rig.cluster.nextWrite = FakeCluster.Fault.REQUEST_LOST))
                .isEmpty();
    }

    private Optional<Duration> sampleAfterWrite(String grantId, Runnable meanwhile) {
        rig.cluster.stall = new CompletableFuture<>();
        rig.cluster.propose(AgentRig.grant(grantId, 1000));
        rig.pass();
        meanwhile.run();
        rig.cluster.stall.complete(null);
        return rig.quickSampleAfter(Duration.ZERO);
    }

    @Test
    void aGpuThatFailsCallsForPassesUntilOneHasReadIt() {
        rig.driver.lost.add(B);
        assertThat(rig.quickSampleAfter(POLL)).isEmpty();

        rig.pass();
        rig.driver.lost.clear();
        assertThat(rig.quickSampleAfter(POLL)).isEmpty();
    }

    @Test
    void aWriteThatIsOwedIsNotPutOff() {
        rig.cluster.propose(grant("second", 1000));
        rig.cluster.nextWrite = FakeCluster.Fault.REQUEST_LOST;

        assertThat(rig.quickSampleAfter(rig.pass())).isEmpty();
    }

    @Test
    void quickSamplesResumeOnceACheckpointHasItsResult() throws IOException {
        try (ShellJob shell = new ShellJob().trap("USR1")) {
            rig.adopt(job, shell.pid());
            rig.driver.hold(A, shell.pid(), 100);
            rig.cluster.nameSignal(job, CheckpointSignal.SIGUSR1);
            rig.cluster.requestCheckpoint(job, "first");
            rig.passes(10);
            assertThat(rig.quickSampleAfter(QUICK_POLL)).isEmpty();

            rig.touch(job, "checkpoint");
            rig.passes(6);
            assertThat(rig.answer("job").checkpoint().result()).isEqualTo(CheckpointReport.Result.Continued);
            assertThat(rig.quickSampleAfter(POLL)).contains(POLL);
        }
    }

    @Test
    void aGrantWaitsForAReadingThatIsNotOlderThanItselfAndHoldsUpNoOtherGpu() {
        rig.cluster.propose(grant("slow", 1000, A));
        rig.cluster.propose(grant("other", 1000, B));
        rig.driver.ages.put(A, 1);

        assertThat(rig.pass()).isLessThan(QUICK_POLL);
        assertThat(rig.cluster.status().grants()).extracting(GrantAnswer::id).containsExactly("job", "other");

        assertThat(rig.quickSampleAfter(QUICK_POLL)).isEmpty();
        assertThat(rig.accepted()).contains("slow");
    }

    @Test
    void aDrainingBookingGetsAPassAtEachPoll() {
        rig.cluster.end(job);

        assertThat(rig.quickSampleAfter(rig.pass())).isEmpty();
    }
}
