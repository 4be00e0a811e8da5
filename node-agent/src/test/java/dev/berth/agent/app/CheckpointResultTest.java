package dev.berth.agent.app;

import static org.assertj.core.api.Assertions.assertThat;

import dev.berth.api.CheckpointReport;
import dev.berth.api.CheckpointReport.Result;
import dev.berth.api.DisruptionCause;
import java.io.IOException;
import java.util.List;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.CsvSource;
import org.junit.jupiter.params.provider.ValueSource;

/** Whether a signalled pod has continued, also when the agent restarts or one request follows another. */
class CheckpointResultTest extends SignalledPodFixture {
    @ParameterizedTest
    @CsvSource({
        "echo 1 >progress, 2",
        "truncate -s 64G progress, 2",
        "true, 5",
        "mkfifo progress, 5",
        "echo 1 >real; ln -s real progress, 5"
    })
    void aJobHasContinuedASecondAfterProgressOrFiveAfterItsAcknowledgement(String command, int seconds)
            throws Exception {
        startListed();
        signal("first");
        acknowledge();
        Process writer = new ProcessBuilder("sh", "-c", command)
                .directory(rig.checkpointFile(pod).getParent().toFile())
                .start();
        assertThat(writer.waitFor()).isZero();
        rig.passes(seconds - 1);
        assertThat(result()).isNull();

        rig.pass();
        assertThat(result()).isEqualTo(Result.Continued);
    }

    @Test
    void withNoAcknowledgementNothingCountsBeforeTheGraceIsOver() throws IOException {
        startListed();
        signal("first");
        rig.touch(pod, "progress");
        rig.cluster.closeRequest(pod);
        rig.passes(34);
        assertThat(result()).isNull();

        rig.pass();
        assertThat(result()).isEqualTo(Result.Continued);
    }

    @Test
    void aJobThatCountsItsLastStepAndExitsHasNotContinued() throws IOException {
        ShellJob job = startListed();
        signal("first");
        acknowledge();
        rig.passes(2);
        rig.touch(pod, "progress");
        rig.pass();
        exit(job);
        rig.pass();

        assertThat(result()).isEqualTo(Result.Exited);
    }

    @Test
    void aJobThatLeavesTheGpuHasNotContinuedThoughItStillRuns() throws IOException {
        ShellJob job = startListed();
        signal("first");
        acknowledge();
        rig.driver.free(job.pid());
        rig.passes(10);

        assertThat(result()).isEqualTo(Result.Exited);
    }

    @ParameterizedTest
    @ValueSource(booleans = {true, false})
    void oneExitDecidesWhateverElseRuns(boolean agentIsDown) throws IOException {
        ShellJob first = startListed();
        startListed();
        signal("first");
        exit(first);
        ShellJob later = start(pod, AgentRig.A).trap("USR1");
        if (agentIsDown) {
            rig.restart();
        }
        rig.passes(60);
        rig.restart();
        rig.passes(60);

        assertThat(result()).isEqualTo(Result.Exited);
        assertThat(later.caught()).isZero();
    }

    @Test
    void aRequestThatIsClosedBeforeItsSignalNeverGetsOne() throws IOException {
        ShellJob job = start(pod, AgentRig.A);
        rig.cluster.requestCheckpoint(pod, "first");
        rig.pass();
        rig.cluster.closeRequest(pod);
        job.trap("USR1");
        rig.pass();
        assertThat(result()).isEqualTo(Result.NotSignalled);

        rig.cluster.requestCheckpoint(pod, "first");
        rig.restart();
        rig.passes(3);
        assertThat(job.caught()).isZero();
        assertThat(result()).isEqualTo(Result.NotSignalled);
    }

    @ParameterizedTest
    @CsvSource({"true, true, Exited", "true, false, Exited", "false, true, Continued"})
    void aSignalThatACrashKeptOutOfTheStatusIsAssumed(boolean exits, boolean closed, Result expected)
            throws IOException {
        ShellJob job = startListed();
        rig.cluster.requestCheckpoint(pod, "first");
        rig.cluster.nextWrite = FakeCluster.Fault.REQUEST_LOST;
        rig.pass();
        assertThat(job.caught()).isOne();
        assertThat(report()).isNull();
        if (exits) {
            exit(job);
            start(pod, AgentRig.A).trap("USR1");
        }
        if (closed) {
            rig.cluster.closeRequest(pod);
        }
        rig.restart();
        rig.pass();
        rig.restart();
        rig.passes(40);

        assertThat(result()).isEqualTo(expected);
    }

    @Test
    void aRestartedAgentKnowsThatAPodWithNoProcessWasNotSignalled() {
        rig.cluster.requestCheckpoint(pod, "first");
        rig.cluster.closeRequest(pod);
        rig.restart();
        rig.pass();

        assertThat(result()).isEqualTo(Result.NotSignalled);
    }

    @Test
    void withTheStatusLostTooTheWorkCountsAsUnfinished() throws IOException {
        startListed();
        signal("first");
        rig.cluster.closeRequest(pod);
        rig.cluster.recreate(List.of(AgentRig.restored(pod)));
        rig.restart();
        rig.pass();

        assertThat(result()).isEqualTo(Result.Exited);
    }

    @ParameterizedTest
    @CsvSource({"true, false, Exited", "true, true, Exited", "false, false, Continued", "false, true, Continued"})
    void aCancelledEvictionInheritsTheDoubtOfAnEarlierSignal(boolean exits, boolean agentRestarts, Result expected)
            throws IOException {
        ShellJob job = startListed();
        signal("first");
        if (exits) {
            exit(job);
            rig.pass();
        }
        rig.cluster.requestEviction(pod, "second", DisruptionCause.Preempted);
        rig.cluster.closeRequest(pod);
        if (agentRestarts) {
            rig.restart();
        }
        rig.passes(40);

        assertThat(report().id()).isEqualTo("second");
        assertThat(result()).isEqualTo(expected);
    }

    @ParameterizedTest
    @CsvSource({"false, Exited", "true, Continued"})
    void anExitTaintsLaterSignalsUntilAContainerRestarts(boolean containerRestarts, Result expected)
            throws IOException {
        ShellJob first = startListed();
        signal("first");
        exit(first);
        rig.pass();
        if (containerRestarts) {
            rig.cluster.restartContainer(pod);
        }
        ShellJob second = startListed();
        rig.cluster.requestEviction(pod, "second", DisruptionCause.Preempted);
        rig.pass();
        acknowledge();
        rig.passes(10);

        assertThat(second.caught()).isOne();
        assertThat(result()).isEqualTo(expected);
    }

    @Test
    void aRequestForAnEarlierRunOfTheContainerIsNotSignalled() throws IOException {
        rig.cluster.requestCheckpoint(pod, "first");
        rig.cluster.restartContainer(pod);
        ShellJob job = startListed();
        rig.passes(2);

        assertThat(job.caught()).isZero();
        assertThat(state()).isEqualTo(CheckpointReport.State.NoProcess);
    }
}
