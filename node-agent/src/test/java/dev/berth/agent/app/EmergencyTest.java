package dev.berth.agent.app;

import static dev.berth.agent.app.AgentRig.A;
import static dev.berth.agent.app.AgentRig.B;
import static dev.berth.agent.app.FakeDriver.USABLE_MIB;
import static org.assertj.core.api.Assertions.assertThat;

import dev.berth.agent.event.AgentEvent;
import dev.berth.api.Alarm;
import dev.berth.api.CheckpointRequest;
import dev.berth.api.DisruptionCause;
import dev.berth.api.Grant;
import dev.berth.api.PodExit;
import dev.berth.api.PodRequests;
import dev.berth.request.CheckpointSignal;
import java.io.IOException;
import java.nio.file.Path;
import java.time.Duration;
import java.util.ArrayList;
import java.util.List;
import java.util.concurrent.CompletableFuture;
import org.junit.jupiter.api.AfterEach;
import org.junit.jupiter.api.BeforeEach;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.io.TempDir;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.CsvSource;
import org.junit.jupiter.params.provider.ValueSource;

/** What the agent does on the watchdog's verdict, with real signals to real processes. */
class EmergencyTest {
    private static final long AT_97_PERCENT = USABLE_MIB * 97 / 100;

    private final List<ShellJob> jobs = new ArrayList<>();
    private AgentRig rig;
    private Grant pod;

    @BeforeEach
    void setUp(@TempDir Path root) {
        rig = new AgentRig(root);
    }

    @AfterEach
    void endJobs() {
        jobs.forEach(ShellJob::close);
    }

    @Test
    void aJobThatFillsItsGpuAtItsStartIsSignalledOnlyOnceItIsSqueezed() throws IOException {
        ShellJob job =
                startOnWholeGpu("job", AT_97_PERCENT, CheckpointSignal.SIGUSR1).trap("USR1");
        passes(10);
        rig.restart();
        passes(10);
        assertThat(job.caught()).isZero();
        assertThat(rig.answer("job").alarm()).isNull();

        rig.runUnmanaged(77, 200);
        passes(20);

        assertThat(job.caught()).isOne();
    }

    @Test
    void aCreepingJobIsSignalledByTheVeryPassThatFindsItsGpuCritical() throws IOException {
        ShellJob job = creepTo94Percent();
        assertThat(requests().cause()).contains(DisruptionCause.MemoryPressure);
        assertThat(job.caught()).isZero();

        rig.driver.hold(A, job.pid(), AT_97_PERCENT);
        rig.pass();
        assertThat(job.caught()).isOne();

        passes(60);
        assertThat(job.caught()).isOne();
    }

    @Test
    void aCreepThatStopsShortGetsNoSignalAndItsRequestServesNoLaterAlarm() throws IOException {
        ShellJob job = creepTo94Percent();
        rig.passes(10);
        assertThat(rig.answer("job").alarm()).isNull();

        rig.driver.hold(A, job.pid(), AT_97_PERCENT);
        rig.passes(2);
        assertThat(job.caught()).isZero();

        passes(5);
        assertThat(job.caught()).isOne();
    }

    @Test
    void anEarlyRequestThatIsClosedUnusedIsAskedForAgain() throws IOException {
        ShellJob job = creepTo94Percent();
        rig.cluster.closeRequest(pod);
        rig.driver.hold(A, job.pid(), AT_97_PERCENT);
        rig.pass();

        passes(5);

        assertThat(job.caught()).isOne();
    }

    @Test
    void aJobThatFinishesUnderAnEarlyRequestHasSucceeded() throws IOException {
        ShellJob job = creepTo94Percent();
        job.close();
        rig.driver.free(job.pid());
        rig.cluster.setPhase(pod, "Succeeded");

        rig.passes(2);

        assertThat(rig.cluster.status().exits()).extracting(PodExit::result).containsExactly(PodExit.Result.Succeeded);
    }

    @Test
    void aGpuThatStaysCriticalIsCheckpointedOnceAlsoAcrossARestart() throws IOException {
        ShellJob job = fillGpu("job", CheckpointSignal.SIGUSR1).trap("USR1");
        passes(2);
        assertThat(job.caught()).isOne();
        passes(100);
        assertThat(rig.events).containsExactly(AgentEvent.VramHigh, AgentEvent.CheckpointSignalled);
        assertThat(rig.messages.getFirst())
                .as("an event that other namespaces can read")
                .doesNotContain("team", pod.pod().uid());
        rig.restart();
        passes(3);
        assertThat(job.caught()).isOne();

        rig.driver.hold(A, job.pid(), 100);
        passes(20);
        rig.driver.hold(A, job.pid(), AT_97_PERCENT);
        passes(2);
        assertThat(job.caught()).as("in a new episode").isEqualTo(2);
    }

    @Test
    void sigtermIsNoEmergencyCheckpoint() throws IOException {
        ShellJob job = fillGpu("job", CheckpointSignal.SIGTERM).trap("TERM");
        passes(5);

        assertThat(job.caught()).isZero();
        assertThat(rig.events).containsExactly(AgentEvent.VramHigh);
    }

    @Test
    void aJobWithNoHandlerIsNotSignalledUntilItHasOne() throws IOException {
        ShellJob job = fillGpu("job", CheckpointSignal.SIGUSR1);
        passes(5);
        assertThat(rig.events).contains(AgentEvent.NoCheckpointHandler);
        assertThat(rig.answer("job").alarm()).isNull();

        job.trap("USR1");
        passes(2);
        assertThat(job.caught()).isOne();
    }

    @Test
    void thePolicyAppliesAtOnce() throws IOException {
        rig.cluster.patchSpec("{policy: {watchdog: {autoCheckpoint: false, interval: 300ms}}}");
        ShellJob job = fillGpu("job", CheckpointSignal.SIGUSR1).trap("USR1");
        passes(5);
        assertThat(job.caught()).isZero();
        assertThat(rig.pass()).isEqualTo(Duration.ofMillis(300));

        rig.cluster.patchSpec("{policy: {watchdog: {autoCheckpoint: true}}}");
        passes(2);
        assertThat(job.caught()).isOne();
    }

    @Test
    void pollsEvery100MillisecondsWhileMemoryClimbs() {
        rig.run(rig.admit(AgentRig.grant("job", 10_000)), 10, 1000);
        passes(2);
        rig.driver.hold(A, 10, 2000);

        assertThat(rig.pass()).isEqualTo(Duration.ofMillis(100));
        assertThat(rig.passAfter(Duration.ofSeconds(5))).isEqualTo(Duration.ofMillis(500));
    }

    @Test
    void aWriteThatHangsHoldsUpNoWarningAndLosesNoAnswer() throws IOException {
        ShellJob job = fillGpu("job", CheckpointSignal.SIGUSR1).trap("USR1");
        rig.driver.hold(A, job.pid(), 100);
        rig.cluster.stall = new CompletableFuture<>();
        rig.cluster.propose(AgentRig.grant("first", 20_000, B));
        passes(1);
        rig.driver.hold(A, job.pid(), AT_97_PERCENT);
        passes(1);
        assertThat(rig.events).containsExactly(AgentEvent.VramHigh);

        rig.cluster.stall.complete(null);
        rig.cluster.propose(AgentRig.grant("second", 20_000, B));
        passes(1);
        assertThat(rig.accepted()).containsExactly("first", "job");
        assertThat(rig.answer("job").alarm().cause()).isEqualTo(DisruptionCause.MemoryPressure);
    }

    @Test
    void theSignalWaitsForTheOperatorAndEndsTheAlarm() throws IOException {
        ShellJob job = fillGpu("job", CheckpointSignal.SIGUSR1).trap("USR1");
        rig.passes(100);
        Alarm alarm = rig.answer("job").alarm();
        rig.restart();
        rig.passes(100);
        assertThat(job.caught()).isZero();
        assertThat(rig.answer("job").alarm()).isNotNull().isEqualTo(alarm);

        passes(1);
        assertThat(job.caught()).isOne();
        assertThat(rig.answer("job").checkpoint().id()).isEqualTo(alarm.id());
        assertThat(rig.answer("job").alarm()).isNull();
    }

    @ParameterizedTest
    @ValueSource(booleans = {true, false})
    void theAlarmGoesWithItsEpisodeOrWithItsRequest(boolean episodeEnds) throws IOException {
        ShellJob job = fillGpu("job", CheckpointSignal.SIGUSR1).trap("USR1");
        rig.pass();
        assertThat(rig.answer("job").alarm()).isNotNull();
        if (episodeEnds) {
            rig.driver.hold(A, job.pid(), 100);
        } else {
            answerAlarms();
            rig.cluster.closeRequest(pod);
        }
        rig.passes(3);

        assertThat(rig.answer("job").alarm()).isNull();
        assertThat(job.caught()).isZero();
    }

    @Test
    void workThatExitsOnTheSignalAtOnceIsLeftAloneTheNextTime() throws IOException {
        ShellJob first = fillGpu("first", CheckpointSignal.SIGUSR1).trap("USR1");
        passes(2);
        exit(first);
        passes(1);
        ShellJob second = fillGpu("second", CheckpointSignal.SIGUSR1).trap("USR1");
        passes(20);
        assertThat(second.caught()).isZero();

        rig.driver.hold(A, second.pid(), USABLE_MIB * 99 / 100);
        passes(2);
        assertThat(second.caught()).isOne();
    }

    @ParameterizedTest
    @CsvSource({"Evict, true", "Warn, false"})
    void onlyTheOverrunIsNamedAndCheckpointed(String policy, boolean evicted) throws IOException {
        rig.cluster.patchSpec("{policy: {watchdog: {overrun: %s}}}".formatted(policy));
        ShellJob neighbour = start(AgentRig.grant("neighbour", 6000), 6000, CheckpointSignal.SIGUSR1)
                .trap("USR1");
        ShellJob offender = start(AgentRig.grant("offender", 4000), 5000, CheckpointSignal.SIGUSR1)
                .trap("USR1");
        passes(10);

        assertThat(List.of(offender.caught(), neighbour.caught())).containsExactly(1, 0);
        assertThat(rig.events).containsExactly(AgentEvent.VramOverrun, AgentEvent.CheckpointSignalled);
        assertThat(rig.messages.getFirst()).contains("team/offender", "5000 MiB");
        assertThat(requests().eviction().isPresent()).isEqualTo(evicted);
        assertThat(rig.answer("neighbour").alarm()).isNull();
    }

    @Test
    void aPodOnAGpuThatItWasNotGivenOverruns() throws IOException {
        ShellJob job = start(AgentRig.grant("stray", 4000), 0, CheckpointSignal.SIGUSR1)
                .trap("USR1");
        rig.driver.free(job.pid());
        rig.driver.hold(B, job.pid(), 10);
        passes(2);
        assertThat(job.caught()).isOne();

        job.close();
        rig.driver.free(job.pid());
        rig.restart();
        passes(1);
        assertThat(rig.answer("stray").alarm().detail())
                .contains("GPU 1, which it was not given")
                .doesNotContain("NVIDIA_VISIBLE_DEVICES");
    }

    @Test
    void aPodThatBerthDidNotAdmitIsOnlyWarnedOf() throws IOException {
        ShellJob job = new ShellJob().trap("USR1");
        jobs.add(job);
        Grant unknown = AgentRig.grant("unknown", 1);
        rig.adopt(unknown, job.pid());
        rig.driver.hold(A, job.pid(), USABLE_MIB);
        passes(5);

        assertThat(job.caught()).isZero();
        assertThat(rig.events).containsExactly(AgentEvent.VramHigh, AgentEvent.GpuUnavailable);
        assertThat(rig.messages.getFirst())
                .contains("PID " + job.pid())
                .doesNotContain(unknown.pod().uid());
    }

    /** A job that has been at work for a while, and that then takes 97% of its GPU. */
    private ShellJob fillGpu(String id, CheckpointSignal signal) throws IOException {
        ShellJob job = startOnWholeGpu(id, 100, signal);
        rig.passes(2);
        rig.touch(pod, "progress");
        rig.passes(4);
        rig.driver.hold(A, job.pid(), AT_97_PERCENT);
        return job;
    }

    private ShellJob creepTo94Percent() throws IOException {
        ShellJob job = startOnWholeGpu("job", 0, CheckpointSignal.SIGUSR1).trap("USR1");
        for (int percent = 88; percent <= 94; percent++) {
            rig.driver.hold(A, job.pid(), USABLE_MIB * percent / 100);
            passes(1);
        }
        return job;
    }

    private PodRequests requests() {
        return PodRequests.read(rig.cluster.pods.get(pod.id()).getMetadata().getAnnotations());
    }

    private ShellJob startOnWholeGpu(String id, long usedMiB, CheckpointSignal signal) throws IOException {
        return start(AgentRig.owned(AgentRig.exclusive(AgentRig.grant(id, USABLE_MIB)), "owner"), usedMiB, signal);
    }

    private ShellJob start(Grant grant, long usedMiB, CheckpointSignal signal) throws IOException {
        pod = rig.admit(grant);
        rig.cluster.nameSignal(pod, signal);
        ShellJob job = new ShellJob();
        jobs.add(job);
        rig.adopt(pod, job.pid());
        rig.driver.hold(A, job.pid(), usedMiB);
        return job;
    }

    private void exit(ShellJob job) {
        job.close();
        rig.driver.free(job.pid());
        rig.cluster.end(pod);
    }

    /** One pass each second. Before each, the operator writes the request for any new alarm. */
    private void passes(int seconds) {
        for (int second = 0; second < seconds; second++) {
            answerAlarms();
            rig.pass();
        }
    }

    private void answerAlarms() {
        for (Grant grant : rig.cluster.grants()) {
            Alarm alarm =
                    rig.accepted().contains(grant.id()) ? rig.answer(grant.id()).alarm() : null;
            if (alarm != null && alarm.cause() == DisruptionCause.MemoryPressure) {
                rig.cluster.setRequests(
                        grant,
                        PodRequests.of(new CheckpointRequest(
                                alarm.id(), alarm.cause(), alarm.detail(), Long.MAX_VALUE, false, false, 0)));
            } else if (alarm != null) {
                rig.cluster.requestEviction(grant, alarm.id(), alarm.cause());
            }
        }
    }
}
