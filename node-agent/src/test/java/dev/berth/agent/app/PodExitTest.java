package dev.berth.agent.app;

import static org.assertj.core.api.Assertions.assertThat;

import dev.berth.agent.gpu.UnavailableReason;
import dev.berth.api.DisruptionCause;
import dev.berth.api.Grant;
import dev.berth.api.PodExit;
import dev.berth.api.PodExit.Result;
import dev.berth.api.PodRequests;
import io.fabric8.kubernetes.api.model.PodConditionBuilder;
import java.io.IOException;
import java.time.Duration;
import java.util.ArrayList;
import java.util.List;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.CsvSource;
import org.junit.jupiter.params.provider.ValueSource;

/** The record of how a pod ended. */
class PodExitTest extends SignalledPodFixture {
    @ParameterizedTest
    @ValueSource(strings = {"Succeeded", "Failed"})
    void aPodThatEndsAndIsDeletedBetweenTwoPassesEndedByItself(String phase) {
        rig.cluster.setPhase(pod, phase);
        rig.cluster.markDeleted(pod);
        rig.cluster.remove(pod);
        rig.cluster.withdraw(pod.id());
        int writes = rig.cluster.writes;
        rig.pass();

        assertThat(rig.cluster.writes).isEqualTo(writes + 1);
        assertThat(rig.accepted()).isEmpty();
        assertExit(Result.valueOf(phase), null);
    }

    @ParameterizedTest
    @ValueSource(booleans = {true, false})
    void aPodThatIsDeletedWhileItRunsIsInterruptedOnceItHasEnded(boolean vanishes) {
        rig.cluster.markDeleted(pod);
        rig.pass();
        assertThat(exits()).isEmpty();
        if (vanishes) {
            rig.cluster.remove(pod);
        } else {
            rig.cluster.setPhase(pod, "Succeeded");
        }
        rig.pass();

        assertExit(Result.Interrupted, DisruptionCause.Deleted);
    }

    @Test
    void aPodThatItsNodeStoppedIsInterrupted() {
        rig.cluster.edit(
                pod,
                version -> version.getStatus()
                        .getConditions()
                        .add(new PodConditionBuilder()
                                .withType("DisruptionTarget")
                                .withStatus("True")
                                .build()));
        rig.cluster.setPhase(pod, "Succeeded");
        rig.pass();

        assertExit(Result.Interrupted, DisruptionCause.Deleted);
    }

    @ParameterizedTest
    @ValueSource(booleans = {true, false})
    void anEndThatTheAgentMissedIsNotRecorded(boolean vanishes) {
        if (vanishes) {
            rig.cluster.remove(pod);
        } else {
            rig.cluster.setPhase(pod, "Succeeded");
            rig.cluster.markDeleted(pod);
            rig.restart();
        }
        rig.cluster.withdraw(pod.id());
        rig.pass();

        assertThat(rig.accepted()).isEmpty();
        assertThat(exits()).isEmpty();
    }

    @ParameterizedTest
    @ValueSource(strings = {"watching", "restarted", "rebooted"})
    void anExitOnTheSignalIsInterruptedHoweverLongThePodTakes(String agent) throws IOException {
        ShellJob job = startListed();
        signal("first");
        exit(job);
        rig.passes(100);
        rig.cluster.setPhase(pod, "Succeeded");
        if (agent.equals("restarted")) {
            rig.restart();
        } else if (agent.equals("rebooted")) {
            rig.reboot();
        }
        rig.pass();

        assertExit(Result.Interrupted, DisruptionCause.CheckpointRequested);
    }

    @ParameterizedTest
    @CsvSource({"checkpoint, Succeeded,", "cancelled eviction, Succeeded,", "eviction, Interrupted, Preempted"})
    void afterContinuingAnExitMeansWhatItSaysUnlessThePodWasAskedToLeave(
            String request, Result result, DisruptionCause cause) throws IOException {
        ShellJob job = startListed();
        if (request.equals("checkpoint")) {
            rig.cluster.requestCheckpoint(pod, "first");
        } else {
            rig.cluster.requestEviction(pod, "first", DisruptionCause.Preempted);
        }
        rig.pass();
        acknowledge();
        if (request.startsWith("cancelled")) {
            rig.cluster.closeRequest(pod);
        }
        rig.passes(5);
        exit(job);
        rig.cluster.setPhase(pod, "Succeeded");
        rig.pass();

        assertExit(result, cause);
    }

    @Test
    void aPodThatFinishesBeforeItsEvictionsSignalHasSucceeded() throws IOException {
        exit(startListed());
        rig.cluster.requestEviction(pod, "first", DisruptionCause.Preempted);
        rig.cluster.setPhase(pod, "Succeeded");
        rig.pass();

        assertExit(Result.Succeeded, null);
    }

    @ParameterizedTest
    @CsvSource({"Failed, Interrupted, VramOverrun", "Succeeded, Succeeded,"})
    void aFailureUnderAnOverrunAlarmIsDueToTheOverrun(String phase, Result result, DisruptionCause cause) {
        rig.run(pod, 10, 5000);
        rig.passes(5);
        rig.driver.free(10);
        rig.cluster.setPhase(pod, phase);
        rig.pass();

        assertExit(result, cause);
    }

    @Test
    void aFailureOnALostGpuIsDueToTheGpu() {
        rig.driver.failing.put(AgentRig.A, UnavailableReason.GPU_LOST);
        rig.cluster.setPhase(pod, "Failed");
        rig.pass();

        assertExit(Result.Interrupted, DisruptionCause.GpuFailed);
    }

    @Test
    void anotherPodIsRecordedOnlyIfItCarriedARequest() {
        Grant plain = rig.admit(AgentRig.grant("plain", 1000));
        Grant asked = rig.admit(AgentRig.grant("asked", 1000));
        rig.cluster.requestCheckpoint(asked, "first");
        rig.cluster.setRequests(asked, PodRequests.NONE);
        rig.cluster.end(plain);
        rig.cluster.end(asked);
        rig.pass();

        assertThat(exits())
                .extracting(PodExit::podUid)
                .containsExactly(asked.pod().uid());
    }

    @Test
    void theRecordOutlivesTheAgentTheBootAndTheGpuNode() {
        rig.cluster.setPhase(pod, "Succeeded");
        rig.pass();
        rig.cluster.remove(pod);
        rig.reboot();
        rig.pass();
        rig.cluster.recreate(List.of());
        rig.pass();

        assertExit(Result.Succeeded, null);
    }

    @Test
    void theRecordGoesWithTheFirstWriteFifteenMinutesAfterTheRelease() {
        rig.cluster.setPhase(pod, "Succeeded");
        rig.pass();
        writeAtMinute(60);
        rig.cluster.withdraw(pod.id());
        rig.pass();
        writeAtMinute(74);
        int writes = rig.cluster.writes;
        rig.clockOffset = Duration.ofMinutes(76);
        rig.passes(100);
        assertThat(rig.cluster.writes).isEqualTo(writes);
        assertExit(Result.Succeeded, null);

        writeAtMinute(77);
        assertThat(exits()).isEmpty();
        rig.restart();
        rig.pass();
        assertThat(exits())
                .as("the pod is still there, but is not recorded again")
                .isEmpty();
    }

    @Test
    void theOldestReleasedRecordsMakeRoom() {
        rig.cluster.setPhase(pod, "Succeeded");
        rig.pass();
        List<String> uids = new ArrayList<>(List.of(pod.pod().uid()));
        for (int i = 0; i < 520; i++) {
            Grant other = rig.admit(AgentRig.owned(AgentRig.grant("pod-" + i, 1000), "workload"));
            uids.add(other.pod().uid());
            rig.cluster.end(other);
            rig.cluster.remove(other);
        }
        rig.pass();

        uids.subList(1, 10).clear();
        assertThat(exits()).extracting(PodExit::podUid).hasSize(512).isEqualTo(uids);
    }

    private void writeAtMinute(int minute) {
        rig.clockOffset = Duration.ofMinutes(minute);
        rig.cluster.patchSpec("{devicePlugin: false}");
        rig.passes(2);
    }

    private List<PodExit> exits() {
        return rig.cluster.status().exits();
    }

    private void assertExit(Result result, DisruptionCause cause) {
        assertThat(exits()).hasSize(1);
        assertThat(exits().getFirst())
                .extracting(PodExit::podUid, PodExit::result, PodExit::cause)
                .containsExactly(pod.pod().uid(), result, cause);
    }
}
