package dev.berth.agent.app;

import static dev.berth.agent.app.AgentRig.A;
import static dev.berth.agent.app.AgentRig.B;
import static org.assertj.core.api.Assertions.assertThat;

import dev.berth.agent.event.AgentEvent;
import dev.berth.api.CheckpointReport.State;
import dev.berth.api.DisruptionCause;
import dev.berth.request.CheckpointSignal;
import java.io.IOException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.nio.file.attribute.FileTime;
import java.time.Duration;
import java.time.Instant;
import java.util.List;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.CsvSource;
import org.junit.jupiter.params.provider.ValueSource;

/** Which processes are signalled, and when their checkpoint is acknowledged. */
class CheckpointTest extends SignalledPodFixture {
    @Test
    void onlyThePodsProcessesOnTheGpuAreSignalledOnceEach() throws IOException {
        ShellJob onBoth = start(pod, A, B).trap("USR1");
        ShellJob onOne = start(pod, B).trap("USR1");
        ShellJob unprepared = start(pod, A);
        ShellJob loader = start(pod).trap("USR1");
        ShellJob neighbour =
                start(rig.admit(AgentRig.grant("neighbour", 1000)), A).trap("USR1");
        rig.passes(2);
        assertThat(onBoth.caught()).as("before the request").isZero();

        request("first", CheckpointSignal.SIGUSR1);
        assertThat(rig.pass()).isEqualTo(Duration.ofMillis(50));
        assertThat(onBoth.caught()).isOne();
        rig.pass();

        assertThat(state()).isEqualTo(State.Signalled);
        assertThat(List.of(onBoth.caught(), onOne.caught(), unprepared.caught(), loader.caught(), neighbour.caught()))
                .containsExactly(1, 1, 0, 0, 0);
        assertThat(rig.events).containsExactly(AgentEvent.CheckpointSignalled);
    }

    @ParameterizedTest
    @ValueSource(strings = {"SIGUSR1", "SIGTERM"})
    void theSignalWaitsForAProcessAndThenForItsHandler(CheckpointSignal signal) throws IOException {
        request("first", signal);
        rig.pass();
        assertThat(state()).isEqualTo(State.NoProcess);

        ShellJob job = start(pod, A);
        rig.pass();
        assertThat(state()).isEqualTo(State.NoHandler);
        assertThat(rig.events).containsExactly(AgentEvent.NoCheckpointHandler);

        job.trap(signal.name());
        rig.pass();
        assertThat(state()).isEqualTo(State.Signalled);
        assertThat(job.caught()).isOne();
    }

    @Test
    void onlyATouchAfterTheSignalAcknowledges() throws IOException {
        ShellJob job = start(pod, A).trap("USR1");
        Path file = Files.writeString(rig.checkpointFile(pod), "");
        signal("first");
        rig.pass();
        assertThat(state()).isEqualTo(State.Signalled);

        Files.setLastModifiedTime(file, FileTime.from(Instant.now()));
        rig.pass();
        assertThat(state()).isEqualTo(State.Acknowledged);
        assertThat(job.caught()).isOne();

        request("second", CheckpointSignal.SIGUSR1);
        rig.pass();
        rig.pass();
        assertThat(state()).isEqualTo(State.Signalled);
        assertThat(job.caught()).isEqualTo(2);
    }

    @ParameterizedTest
    @ValueSource(strings = {"echo >real; ln -s real checkpoint", "mkfifo checkpoint", "mkdir checkpoint"})
    void onlyARegularFileAcknowledges(String command) throws Exception {
        start(pod, A).trap("USR1");
        signal("first");
        Process made = new ProcessBuilder("sh", "-c", command)
                .directory(rig.checkpointFile(pod).getParent().toFile())
                .start();
        assertThat(made.waitFor()).isZero();
        rig.pass();

        assertThat(state()).isEqualTo(State.Signalled);
    }

    @Test
    void theExitOfTheLastSignalledProcessAcknowledges() throws IOException {
        ShellJob first = start(pod, A).trap("USR1");
        ShellJob second = start(pod, B).trap("USR1");
        signal("first");
        first.close();
        rig.driver.free(second.pid());
        rig.pass();
        assertThat(state()).as("one has left the GPU, but is still saving").isEqualTo(State.Signalled);

        second.close();
        rig.pass();
        assertThat(state()).isEqualTo(State.Acknowledged);
    }

    @ParameterizedTest
    @ValueSource(booleans = {true, false})
    void aRestartedAgentDoesNotSignalAgainAndSeesWhatCameMeanwhile(boolean exits) throws IOException {
        ShellJob job = start(pod, A).trap("USR1");
        signal("first");
        assertThat(job.caught()).isOne();
        rig.restart();
        rig.pass();
        assertThat(state()).isEqualTo(State.Signalled);
        assertThat(job.caught()).isOne();

        if (exits) {
            job.close();
        } else {
            Files.writeString(rig.checkpointFile(pod), "");
        }
        rig.restart();
        rig.pass();
        assertThat(state()).isEqualTo(State.Acknowledged);
    }

    @ParameterizedTest
    @CsvSource({"false, 1", "true, 2"})
    void aSignalThatWasNeverStoredIsSentAgainOnlyAfterACrash(boolean crash, int signals) throws IOException {
        ShellJob job = start(pod, A).trap("USR1");
        rig.passes(2);
        request("first", CheckpointSignal.SIGUSR1);
        rig.cluster.nextWrite = FakeCluster.Fault.REQUEST_LOST;
        rig.pass();
        assertThat(job.caught()).isOne();
        if (crash) {
            rig.restart();
        }
        rig.pass();

        assertThat(job.caught()).isEqualTo(signals);
        assertThat(state()).isEqualTo(State.Signalled);
    }

    @Test
    void aGpuThatStopsAnsweringDoesNotCostTheCheckpoint() throws IOException {
        ShellJob job = start(pod, A).trap("USR1");
        rig.passes(2);
        rig.driver.absent = true;
        request("first", CheckpointSignal.SIGUSR1);
        rig.pass();

        assertThat(job.caught()).isOne();
    }

    @ParameterizedTest
    @ValueSource(strings = {"never traced", "left the pod", "entry gone", "reused"})
    void aPidThatIsNotSurelyThePodsIsNeverSignalled(String doubt) throws IOException {
        ShellJob job = start(pod, A).trap("USR1");
        if (!doubt.equals("never traced")) {
            rig.passes(2);
        }
        switch (doubt) {
            case "entry gone" -> Files.delete(rig.procFile(job.pid(), "stat"));
            case "reused" -> {
                // With no new reading, the agent still has the PID down as the pod's.
                rig.driver.absent = true;
                rig.writeStat(job.pid(), 1);
            }
            default -> rig.writeProc(job.pid(), "cgroup", "0::/\n");
        }
        request("first", CheckpointSignal.SIGUSR1);
        rig.passes(3);

        assertThat(job.caught()).isZero();
        assertThat(rig.events).isSubsetOf(AgentEvent.GpuUnavailable);
    }

    @Test
    void oneTouchOfThePlainFileDoesNotAcknowledgeForSeveralProcesses() throws IOException {
        start(pod, A).trap("USR1");
        start(pod, B).trap("USR1");
        rig.touch(pod, "checkpoint.1");
        signal("first");
        rig.touch(pod, "checkpoint");
        rig.touch(pod, "checkpoint.0");
        Files.createSymbolicLink(rig.checkpointFile(pod).resolveSibling("checkpoint.link"), Path.of("checkpoint.0"));
        rig.pass();
        assertThat(state()).as("rank 1's file is from before the signal").isEqualTo(State.Signalled);

        rig.touch(pod, "checkpoint.1");
        rig.pass();
        assertThat(state()).isEqualTo(State.Acknowledged);
    }

    @ParameterizedTest
    @CsvSource({"true, false", "false, false", "true, true"})
    void aProcessThatExitsCountsOnceWhetherOrNotItTouchedItsFile(boolean touches, boolean agentRestarts)
            throws IOException {
        ShellJob first = start(pod, A).trap("USR1");
        start(pod, B).trap("USR1");
        signal("first");
        if (touches) {
            rig.touch(pod, "checkpoint.0");
        }
        exit(first);
        rig.pass();
        if (agentRestarts) {
            rig.restart();
        }
        rig.pass();
        assertThat(state()).isEqualTo(State.Signalled);

        rig.touch(pod, "checkpoint.1");
        rig.pass();
        // A new run cannot tell whose the files are, and waits for the other exit.
        assertThat(state()).isEqualTo(agentRestarts ? State.Signalled : State.Acknowledged);
    }

    @Test
    void aSingleProcessMayTouchTheFileOfItsRank() throws IOException {
        start(pod, A).trap("USR1");
        signal("first");
        rig.touch(pod, "checkpoint.3");
        rig.pass();

        assertThat(state()).isEqualTo(State.Acknowledged);
    }

    @Test
    void noSignalIsSentWhileAJobWouldCountTheExit() throws IOException {
        ShellJob job = start(pod, A).trap("USR1");
        rig.cluster.trackByJob(pod, true);
        request("first", CheckpointSignal.SIGUSR1);
        rig.passes(100);
        assertThat(job.caught()).isZero();

        rig.cluster.trackByJob(pod, false);
        rig.pass();
        assertThat(job.caught()).isOne();
    }

    @Test
    void aNewProcessIsSignalledOnlyOnceTheStoredStatusListsIt() throws IOException {
        ShellJob job = start(pod, A).trap("USR1");
        request("first", CheckpointSignal.SIGUSR1);
        rig.passAfter(Duration.ZERO);
        assertThat(job.caught()).isZero();
        assertThat(rig.gpu(A).podProcesses()).as("written at once").hasSize(1);

        rig.passAfter(Duration.ZERO);
        assertThat(job.caught()).isOne();
    }

    @Test
    void anEvictionForAFailedGpuSendsNoSignal() throws IOException {
        ShellJob job = start(pod, A).trap("USR1");
        rig.cluster.requestEviction(pod, "failed", DisruptionCause.GpuFailed);
        rig.passes(3);

        assertThat(job.caught()).isZero();
    }

    private void request(String id, CheckpointSignal signal) {
        rig.cluster.nameSignal(pod, signal);
        rig.cluster.requestEviction(pod, id, DisruptionCause.Preempted);
    }
}
