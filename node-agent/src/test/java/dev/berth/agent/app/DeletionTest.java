package dev.berth.agent.app;

import static org.assertj.core.api.Assertions.assertThat;

import dev.berth.api.CheckpointReport;
import dev.berth.api.DisruptionCause;
import dev.berth.api.EvictionRequest;
import dev.berth.api.Names;
import dev.berth.api.PodRequests;
import java.io.IOException;
import java.nio.file.Files;
import java.nio.file.Path;
import org.junit.jupiter.api.BeforeEach;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.Timeout;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.CsvSource;
import org.junit.jupiter.params.provider.ValueSource;

/** The signal for a pod that is being deleted, and the file that ends the wait of its preStop hook. */
class DeletionTest extends SignalledPodFixture {
    private Path mayStop;

    @BeforeEach
    void findFile() throws IOException {
        mayStop = rig.checkpointFile(pod).resolveSibling(Names.MAY_STOP_FILE);
    }

    @Test
    void aDeletedPodIsSignalledOnceAndMayStopWhenItHasAcknowledged() throws IOException {
        ShellJob job = start(pod, AgentRig.A).trap("USR1");
        rig.cluster.markDeleted(pod);
        rig.pass();
        assertThat(job.caught()).isOne();
        rig.restart();
        rig.cluster.requestEviction(pod, "late", DisruptionCause.Evicted);
        rig.passes(3);
        assertThat(mayStop).doesNotExist();

        rig.touch(pod, "checkpoint");
        rig.pass();
        assertThat(mayStop).isRegularFile();
        assertThat(job.caught()).isOne();
    }

    @ParameterizedTest
    @CsvSource({"false, 1", "true, 2"})
    void anEvictionsSignalServesForTheDeletionUnlessItWasCancelled(boolean cancelled, int signals) throws IOException {
        ShellJob job = startListed();
        rig.cluster.requestEviction(pod, "first", DisruptionCause.Preempted);
        rig.pass();
        assertThat(job.caught()).isOne();
        acknowledge();
        assertThat(mayStop).doesNotExist();
        if (cancelled) {
            rig.cluster.closeRequest(pod);
        }
        rig.cluster.markDeleted(pod);
        rig.passes(2);

        assertThat(job.caught()).isEqualTo(signals);
        assertThat(Files.exists(mayStop)).isEqualTo(!cancelled);
    }

    @ParameterizedTest
    @ValueSource(strings = {"no process", "no handler", "failed GPU", "deadline passed"})
    void aPodWithNothingToWaitForMayStopAtOnce(String why) throws IOException {
        switch (why) {
            case "no handler" -> start(pod, AgentRig.A);
            case "failed GPU" -> {
                startListed();
                rig.cluster.requestEviction(pod, "first", DisruptionCause.GpuFailed);
            }
            case "deadline passed" -> {
                startListed();
                rig.cluster.setRequests(
                        pod, PodRequests.of(new EvictionRequest("first", DisruptionCause.Preempted, "", 1, false)));
            }
            default -> rig.cluster.trackByJob(pod, true);
        }
        rig.cluster.markDeleted(pod);
        rig.pass();

        assertThat(mayStop).isRegularFile();
    }

    @Test
    void aPodMayStopWhenItsProcessesHaveGone() throws IOException {
        ShellJob job = startListed();
        rig.cluster.markDeleted(pod);
        rig.pass();
        exit(job);
        rig.pass();

        assertThat(mayStop).isRegularFile();
    }

    @ParameterizedTest
    @CsvSource({"true, 0", "false, 1"})
    void theGraceEndsTheWaitAlsoIfAJobHeldTheSignalBack(boolean trackedByJob, int signals) throws IOException {
        ShellJob job = startListed();
        rig.cluster.trackByJob(pod, trackedByJob);
        rig.cluster.markDeleted(pod);
        rig.passes(30);
        assertThat(mayStop).doesNotExist();

        rig.pass();
        assertThat(mayStop).isRegularFile();
        rig.cluster.trackByJob(pod, false);
        rig.pass();
        assertThat(job.caught()).isEqualTo(signals);
    }

    @Test
    void aCheckpointRequestThatTheDeletionReplacedGetsItsResultWhenThePodEnds() throws IOException {
        ShellJob job = startListed();
        signal("first");
        rig.cluster.closeRequest(pod);
        rig.cluster.markDeleted(pod);
        rig.pass();
        exit(job);
        rig.cluster.setPhase(pod, "Failed");
        rig.pass();

        assertThat(report().id()).isEqualTo("first");
        assertThat(result()).isEqualTo(CheckpointReport.Result.Exited);
    }

    @ParameterizedTest
    @Timeout(value = 20, threadMode = Timeout.ThreadMode.SEPARATE_THREAD)
    @ValueSource(strings = {"ln -s absent .may-stop", "ln -s kept .may-stop", "ln kept .may-stop", "mkfifo .may-stop"})
    void whatTheJobPutInTheFilesPlaceIsNeitherFollowedNorOpened(String command) throws Exception {
        Path kept = Files.writeString(mayStop.resolveSibling("kept"), "text");
        assertThat(new ProcessBuilder("sh", "-c", command)
                        .directory(mayStop.getParent().toFile())
                        .start()
                        .waitFor())
                .isZero();
        rig.cluster.markDeleted(pod);
        rig.pass();

        assertThat(kept).hasContent("text");
        assertThat(mayStop.resolveSibling("absent")).doesNotExist();
    }
}
