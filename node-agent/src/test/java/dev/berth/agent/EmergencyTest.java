package dev.berth.agent;

import static dev.berth.agent.FakeDriver.USABLE_MIB;
import static dev.berth.agent.Rig.A;
import static dev.berth.agent.Rig.B;
import static org.assertj.core.api.Assertions.assertThat;

import dev.berth.agent.watchdog.Ward;
import dev.berth.api.DisruptionCause;
import dev.berth.api.Grant;
import dev.berth.request.CheckpointSignal;
import java.io.IOException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.time.Duration;
import java.util.ArrayList;
import java.util.List;
import java.util.Optional;
import java.util.concurrent.CompletableFuture;
import java.util.stream.IntStream;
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
    private Rig rig;
    private Grant pod;

    @BeforeEach
    void setUp(@TempDir Path root) {
        rig = new Rig(root);
    }

    @AfterEach
    void endJobs() {
        jobs.forEach(ShellJob::close);
    }

    @Test
    void aSteadyFullCardIsCheckpointedOnceAlsoAcrossARestart() throws IOException {
        ShellJob job = fillCard("job", CheckpointSignal.SIGUSR1, false).trap("USR1");
        passes(1);
        assertThat(job.caught()).isOne();
        passes(100);
        assertThat(rig.events).containsExactly(AgentEvent.VramHigh, AgentEvent.CheckpointSignalled);
        rig.restart();
        passes(3);
        assertThat(job.caught()).isOne();

        rig.driver.hold(A, job.pid(), 100);
        passes(20);
        rig.driver.hold(A, job.pid(), AT_97_PERCENT);
        passes(1);
        assertThat(job.caught()).as("in a new episode").isEqualTo(2);
    }

    @Test
    void sigtermIsNoEmergencyCheckpoint() throws IOException {
        ShellJob job = fillCard("job", CheckpointSignal.SIGTERM, false).trap("TERM");
        passes(5);

        assertThat(job.caught()).isZero();
        assertThat(rig.events).containsExactly(AgentEvent.VramHigh);
    }

    @Test
    void aJobWithNoHandlerIsNotSignalledUntilItHasOne() throws IOException {
        ShellJob job = fillCard("job", CheckpointSignal.SIGUSR1, false);
        passes(5);
        assertThat(rig.events).contains(AgentEvent.NoCheckpointHandler);
        assertThat(rig.answer("job").alarm()).isNull();

        job.trap("USR1");
        passes(1);
        assertThat(job.caught()).isOne();
    }

    @Test
    void thePolicyAppliesAtOnce() throws IOException {
        rig.cluster.patchSpec("{policy: {watchdog: {autoCheckpoint: false, interval: 300ms}}}");
        ShellJob job = fillCard("job", CheckpointSignal.SIGUSR1, false).trap("USR1");
        passes(5);
        assertThat(job.caught()).isZero();
        assertThat(rig.pass()).isEqualTo(Duration.ofMillis(300));

        rig.cluster.patchSpec("{policy: {watchdog: {autoCheckpoint: true}}}");
        passes(1);
        assertThat(job.caught()).isOne();
    }

    @Test
    void pollsEvery100MillisecondsWhileMemoryClimbs() {
        rig.run(rig.admit(Rig.grant("job", 10_000)), 10, 1000);
        passes(2);
        rig.driver.hold(A, 10, 2000);

        assertThat(rig.pass()).isEqualTo(Duration.ofMillis(100));
        assertThat(rig.passAfter(Duration.ofSeconds(5))).isEqualTo(Duration.ofMillis(500));
    }

    @Test
    void aWriteThatHangsHoldsUpNoSignalAndLosesNoAnswer() throws IOException {
        ShellJob job = fillCard("job", CheckpointSignal.SIGUSR1, false).trap("USR1");
        rig.driver.hold(A, job.pid(), 100);
        rig.cluster.stall = new CompletableFuture<>();
        rig.cluster.propose(Rig.grant("first", 20_000, B));
        passes(1);
        rig.driver.hold(A, job.pid(), AT_97_PERCENT);
        passes(1);
        assertThat(job.caught()).isOne();
        assertThat(rig.events).contains(AgentEvent.VramHigh);

        rig.cluster.stall.complete(null);
        rig.cluster.propose(Rig.grant("second", 20_000, B));
        passes(1);
        assertThat(rig.accepted()).containsExactly("first", "job");
        assertThat(rig.answer("job").alarm().cause()).isEqualTo(DisruptionCause.MemoryPressure);
    }

    @Test
    void theAlarmOutlivesAPodThatExitsUntilTheOperatorHasRecordedIt() throws IOException {
        ShellJob job = fillCard("job", CheckpointSignal.SIGUSR1, false).trap("USR1");
        passes(1);
        exit(job);
        passes(100);
        assertThat(rig.answer("job").alarm()).isNotNull();

        rig.cluster.record(pod);
        passes(1);
        assertThat(rig.accepted()).isEmpty();
    }

    @ParameterizedTest
    @CsvSource({
        "echo 1 >progress, 1",
        "mkfifo progress, 5",
        "echo 1 >real; ln -s real progress, 5",
        "truncate -s 64G progress, 1"
    })
    void theAlarmEndsWhenTheJobGoesOn(String command, int seconds) throws Exception {
        fillCard("job", CheckpointSignal.SIGUSR1, false).trap("USR1");
        passes(1);
        Path folder = Files.writeString(rig.checkpointFile(pod), "").getParent();
        passes(1);
        assertThat(new ProcessBuilder("sh", "-c", command)
                        .directory(folder.toFile())
                        .start()
                        .waitFor())
                .isZero();
        passes(seconds - 1);
        assertThat(rig.answer("job").alarm()).isNotNull();

        passes(1);
        assertThat(rig.answer("job").alarm()).isNull();
    }

    @Test
    void workThatExitsOnTheSignalAtOnceIsLeftAloneTheNextTime() throws IOException {
        ShellJob first = fillCard("first", CheckpointSignal.SIGUSR1, false).trap("USR1");
        passes(1);
        exit(first);
        rig.cluster.record(pod);
        passes(1);
        ShellJob second = fillCard("second", CheckpointSignal.SIGUSR1, false).trap("USR1");
        passes(20);
        assertThat(second.caught()).isZero();

        rig.driver.hold(A, second.pid(), USABLE_MIB * 99 / 100);
        passes(1);
        assertThat(second.caught()).isOne();
    }

    @ParameterizedTest
    @ValueSource(booleans = {true, false})
    void aJobsSignalWaitsForTheRecordButNotForLong(boolean recorded) throws IOException {
        ShellJob job = fillCard("job", CheckpointSignal.SIGUSR1, true).trap("USR1");
        passes(1);
        assertThat(rig.answer("job").alarm()).isNotNull();
        assertThat(job.caught()).isZero();

        if (recorded) {
            rig.cluster.record(pod);
        }
        rig.passAfter(Duration.ofMillis(recorded ? 10 : 1000));
        assertThat(job.caught()).isOne();
    }

    @ParameterizedTest
    @CsvSource({"Evict, VramOverrun", "Warn, MemoryPressure"})
    void onlyTheOffenderIsNamedAndCheckpointed(String policy, DisruptionCause cause) throws IOException {
        rig.cluster.patchSpec("{policy: {watchdog: {overrun: %s}}}".formatted(policy));
        ShellJob neighbour = start(Rig.grant("neighbour", 6000), 6000, CheckpointSignal.SIGUSR1, false)
                .trap("USR1");
        ShellJob offender = start(Rig.grant("offender", 4000), 5000, CheckpointSignal.SIGUSR1, false)
                .trap("USR1");
        passes(10);

        assertThat(List.of(offender.caught(), neighbour.caught())).containsExactly(1, 0);
        assertThat(rig.events).containsExactly(AgentEvent.VramOverrun, AgentEvent.CheckpointSignalled);
        assertThat(rig.messages.getFirst()).contains("team/offender", "5000 MiB");
        assertThat(rig.answer("offender").alarm().cause()).isEqualTo(cause);
        assertThat(rig.answer("neighbour").alarm()).isNull();
    }

    @Test
    void aPodOnACardThatItWasNotGivenOverruns() throws IOException {
        ShellJob job = start(Rig.grant("stray", 4000), 0, CheckpointSignal.SIGUSR1, false)
                .trap("USR1");
        rig.driver.free(job.pid());
        rig.driver.hold(B, job.pid(), 10);
        passes(1);
        assertThat(job.caught()).isOne();

        exit(job);
        rig.restart();
        passes(1);
        assertThat(rig.answer("stray").alarm().detail()).contains("GPU 1, which it was not given");
    }

    @Test
    void aPodThatBerthDidNotAdmitIsOnlyWarnedOf() throws IOException {
        ShellJob job = new ShellJob().trap("USR1");
        jobs.add(job);
        Grant unknown = Rig.grant("unknown", 1);
        rig.adopt(unknown, job.pid());
        rig.driver.hold(A, job.pid(), USABLE_MIB);
        passes(5);

        assertThat(job.caught()).isZero();
        assertThat(rig.events).containsExactly(AgentEvent.VramHigh, AgentEvent.GpuUnavailable);
        assertThat(rig.messages.getFirst()).contains(unknown.pod().uid());
    }

    private ShellJob fillCard(String id, CheckpointSignal signal, boolean ofJob) throws IOException {
        return start(Rig.owned(Rig.exclusive(Rig.grant(id, USABLE_MIB)), "owner"), AT_97_PERCENT, signal, ofJob);
    }

    private ShellJob start(Grant grant, long usedMiB, CheckpointSignal signal, boolean ofJob) throws IOException {
        pod = rig.admit(grant);
        rig.cluster.bind(pod, new Ward(Optional.of(signal), Duration.ofSeconds(30), ofJob, false, false));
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

    private void passes(int seconds) {
        IntStream.range(0, seconds).forEach(_ -> rig.pass());
    }
}
