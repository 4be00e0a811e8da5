package dev.berth.agent.app;

import static org.assertj.core.api.Assertions.assertThat;
import static org.awaitility.Awaitility.await;

import dev.berth.agent.event.AgentEvent;
import dev.berth.agent.freeze.FreezeHost;
import dev.berth.api.DisruptionCause;
import dev.berth.api.FreezeReport;
import dev.berth.api.FreezeReport.Reason;
import dev.berth.api.FreezeReport.State;
import dev.berth.api.GpuNodeStatus;
import dev.berth.api.Grant;
import dev.berth.request.CheckpointSignal;
import java.nio.file.Files;
import java.nio.file.Path;
import java.time.Duration;
import java.util.List;
import java.util.Set;
import java.util.concurrent.CompletableFuture;
import java.util.stream.Stream;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.CsvSource;
import org.junit.jupiter.params.provider.ValueSource;

class FreezeTest extends FreezeFixture {
    @Test
    void aFrozenPodGivesUpItsGrantAndIsThawedOnlyOnceThatFitsAgain() throws Exception {
        admitVictim();
        List<Process> jobs = List.of(run("--vram 4000Mi"), run("--vram 5000Mi"));
        freeze("first");
        await(State.Frozen);
        assertThat(rig.gpu(gpu).usedMiB()).isZero();
        assertThat(rig.metrics()).contains("berth_pod_frozen{namespace=\"team\",pod=\"victim\"} 1");
        Grant urgent = rig.admit(AgentRig.grant("urgent", 10_000, gpu));

        thaw();
        await(() -> report().reason() == Reason.NoRoom);
        assertThat(report().state()).isEqualTo(State.Frozen);

        rig.cluster.end(urgent);
        awaitRunning(jobs);
        assertThat(rig.gpu(gpu).usedMiB()).isEqualTo(9000);
        assertThat(rig.events)
                .containsSubsequence(AgentEvent.Frozen, AgentEvent.Thawed)
                .doesNotContain(AgentEvent.VramOverrun);
        assertThat(root.resolve("state/freeze")).isDirectoryNotContaining("glob:**.json");
    }

    @Test
    void aThawAndANewGrantAreNeverBothAdmitted() throws Exception {
        Process job = frozenJob();
        rig.cluster.stall = new CompletableFuture<>();
        rig.cluster.propose(AgentRig.grant("new", 10_000, gpu));
        rig.pass();
        rig.cluster.stall.complete(null);
        rig.cluster.stall = new CompletableFuture<>();
        thaw();
        rig.passes(3);
        rig.cluster.stall.complete(null);
        await(() -> report().reason() == Reason.NoRoom);

        assertThat(rig.accepted()).contains("new");
        assertThat(rig.gpu(gpu).usedMiB()).isZero();
        assertThat(job.isAlive()).isTrue();
    }

    @Test
    void nothingIsRestoredUntilTheStoredStatusBooksTheGrant() throws Exception {
        Process job = frozenJob();
        rig.cluster.stall = new CompletableFuture<>();
        thaw();
        rig.passes(5);
        assertThat(attempts).containsExactly(FreezeHost.Action.FREEZE);

        rig.cluster.stall.complete(null);
        awaitRunning(List.of(job));
        assertThat(attempts).containsExactly(FreezeHost.Action.FREEZE, FreezeHost.Action.THAW);
    }

    @ParameterizedTest
    @ValueSource(strings = {"Lock", "Checkpoint", "Restore", "Unlock"})
    void afterACrashInsideAnyCallTheJobRunsAgainWithoutTheApiServer(String call) throws Exception {
        admitVictim();
        Process job = run("--vram 4000Mi");
        node.fault("hang cuCheckpointProcess" + call);
        freeze("first");
        if (Set.of("Restore", "Unlock").contains(call)) {
            await(State.Frozen);
            thaw();
        }
        await(() -> ProcessHandle.current().children().anyMatch(FreezeFixture::isHanging)
                && !rig.answer("victim").frozen());
        ProcessHandle.current()
                .children()
                .filter(FreezeFixture::isFreezeProgram)
                .forEach(helper -> {
                    helper.destroyForcibly();
                    helper.onExit().join();
                });
        node.fault("clear");

        rig.restart();
        rig.recoverWithoutCluster();
        assertGoesOn(job);
    }

    @Test
    void theCheckpointSignalWaitsUntilThePodIsNoLongerLocked() throws Exception {
        admitVictim();
        run("--vram 4000Mi --state " + root.resolve("step"));
        node.fault("hang cuCheckpointProcessCheckpoint");
        freeze("first");
        await(State.Freezing);
        rig.cluster.nameSignal(victim, CheckpointSignal.SIGUSR1);
        rig.cluster.requestEviction(victim, "eviction", DisruptionCause.Preempted);
        rig.passes(3);
        assertThat(rig.events).doesNotContain(AgentEvent.CheckpointSignalled);

        node.fault("clear");
        await(() -> rig.events.contains(AgentEvent.CheckpointSignalled));
    }

    @Test
    void aPodStaysFrozenAcrossARestartAndIsThawedByTheNextAgent() throws Exception {
        Process job = frozenJob();
        rig.restart();
        rig.recoverWithoutCluster();
        rig.passes(3);
        assertThat(report()).extracting(FreezeReport::state, FreezeReport::id).containsExactly(State.Frozen, "first");
        assertThat(rig.gpu(gpu).usedMiB()).isZero();

        thaw();
        awaitRunning(List.of(job));
    }

    @ParameterizedTest
    @CsvSource({
        "error cuCheckpointProcessLock 600, --vram 4000Mi, Timeout",
        "error cuCheckpointProcessCheckpoint 999, --vram 4000Mi, DriverError",
        "error cuCheckpointProcessGetState 999, --vram 4000Mi, DriverError",
        "driver-version 550.54.15, --vram 4000Mi, NotProven",
        "clear, --vram 4000Mi --managed, DriverError",
        "clear, --vram 4000Mi --mps, UnsupportedProcess"
    })
    void ifOneProcessCannotBeFrozenThenAllGoOn(String fault, String second, Reason reason) throws Exception {
        admitVictim();
        List<Process> jobs = List.of(run("--vram 1000Mi"), run(second));
        node.fault(fault);
        driver.keepUnloaded(true);
        rig.pass();
        driver.keepUnloaded(false);
        await(() -> rig.gpu(gpu).available());
        freeze("first");
        await(State.Refused);

        assertThat(report().reason()).isEqualTo(reason);
        assertThat(rig.gpu(gpu).grantedMiB()).isEqualTo(10_000);
        for (Process job : jobs) {
            assertGoesOn(job);
        }
    }

    @ParameterizedTest
    @CsvSource({"11000, 1000, 0, 64000, Refused", "11000, 1000, 900, 64000, Frozen", "12000, 0, 0, 13000, Refused"})
    void theContainerAndTheNodeMustHaveRoom(long limitMiB, long usedMiB, long cachedMiB, long nodeMiB, State expected)
            throws Exception {
        admitVictim();
        run("--vram 4000Mi");
        Path container = podCgroup().resolve("c".repeat(64));
        write(container.resolve("memory.max"), Long.toString(limitMiB << 20));
        write(container.resolve("memory.current"), Long.toString(usedMiB << 20));
        write(container.resolve("memory.stat"), "anon 1\ninactive_file " + (cachedMiB << 20) + "\nactive_file 0");
        setNodeMemory(nodeMiB);
        freeze("first");
        await(expected);
        assertThat(report().reason()).isEqualTo(expected == State.Refused ? Reason.NoHostMemory : null);
    }

    @Test
    void aThawThatKeepsFailingIsReportedAndStillTried() throws Exception {
        Process job = frozenJob();
        node.fault("error cuCheckpointProcessRestore 999");
        thaw();
        await(State.Stuck);
        assertThat(rig.gpu(gpu).grantedMiB()).isEqualTo(10_000);

        node.fault("clear");
        awaitRunning(List.of(job));
    }

    @Test
    void aProcessThatStartsInAFrozenPodIsFrozenTooAndCountsAsUse() throws Exception {
        admitVictim();
        freeze("first");
        await(State.Frozen);
        assertThat(report().used()).isFalse();

        Process job = run("--vram 2000Mi");
        await(() -> report().used() && rig.gpu(gpu).usedMiB() == 0);
        assertThat(rig.answer("victim").alarm()).isNull();
        thaw();
        awaitRunning(List.of(job));
    }

    @Test
    void aFrozenProcessThatCallsTheDriverCountsAsUse() throws Exception {
        admitVictim();
        run("--vram 2000Mi --phases Idle:1500ms,GpuCompute:1h");
        freeze("first");
        await(State.Frozen);
        rig.passes(3);
        assertThat(report().used()).isFalse();
        await(() -> report().used());
    }

    @Test
    void aPodWhoseMemoryWasReleasedStaysFrozenAfterAReboot() throws Exception {
        frozenJob().destroyForcibly().waitFor();
        rig.cluster.patchSpec(
                "{freezes: [{id: first, grantId: victim, cause: Preempted, detail: Preempted., released: true}]}");
        node.fault("driver-version 590.1");
        try (Stream<Path> files = Files.list(root.resolve("state/freeze"))) {
            files.forEach(file -> file.toFile().delete());
        }
        rig.reboot();
        rig.pass();

        assertThat(report().state()).isEqualTo(State.Frozen);
        assertThat(rig.gpu(gpu).grantedMiB()).isZero();
    }

    @Test
    void aPodThatFitsIsThawedOnceItsGpuNodeHasGoneForGood() throws Exception {
        Process job = frozenJob();
        rig.cluster.delete();
        rig.passes(5);
        assertThat(tools.subject().read(gpu).usedMiB()).isZero();

        rig.passes(15);
        assertGoesOn(job);
    }

    @Test
    void aDeletedPodIsNotThawedAndLeavesNothingBehind() throws Exception {
        Process job = frozenJob();
        rig.cluster.markDeleted(victim);
        thaw();
        rig.passes(3);
        assertThat(report().state()).isEqualTo(State.Frozen);

        job.destroyForcibly().waitFor();
        rig.cluster.end(victim);
        rig.passes(2);
        assertThat(rig.accepted()).isEmpty();
        assertThat(root.resolve("state/freeze")).isDirectoryNotContaining("glob:**.json");
    }

    @Test
    void aFrozenPodThatTheJournalHasLostIsBookedAndStuck() throws Exception {
        frozenJob();
        try (Stream<Path> files = Files.list(root.resolve("state/freeze"))) {
            files.filter(file -> file.toString().endsWith(".json")).forEach(file -> write(file, "{"));
        }
        rig.restart();
        rig.passes(2);
        assertThat(report())
                .extracting(FreezeReport::state, FreezeReport::reason)
                .containsExactly(State.Stuck, Reason.JournalError);
        assertThat(rig.gpu(gpu).grantedMiB()).isEqualTo(10_000);
    }

    @ParameterizedTest
    @CsvSource({
        "clear, Proven",
        "corrupt-restores, CheckFailed",
        "error cuCheckpointProcessRestore 999, CheckFailed",
        "driver-version 565.57.01, DriverTooOld"
    })
    void theNodeOffersFreezingOnlyAfterItsProof(String fault, String reason) throws Exception {
        node.fault(fault);
        await(() -> !rig.condition(GpuNodeStatus.FREEZE_PROVEN).getReason().equals("NotChecked")
                && rig.gpu(gpu).available());
        assertThat(rig.condition(GpuNodeStatus.FREEZE_PROVEN).getReason()).isEqualTo(reason);
    }

    @Test
    void theTrialNoticesTheBlockedCall() {
        assertThat(tools.run(gpu, root).noticesUse()).isTrue();
    }

    @Test
    void aRunningPodWithoutAProcessIsIdleUntilItStartsOne() throws Exception {
        admitVictim();
        rig.passes(9);
        assertThat(rig.answer("victim").idleSince()).isNull();
        rig.passes(2);
        String since = rig.answer("victim").idleSince();
        assertThat(since).isNotNull();

        rig.clockOffset = Duration.ofHours(1);
        rig.restart();
        rig.pass();
        assertThat(rig.answer("victim").idleSince()).isEqualTo(since);
        run("--vram 100Mi");
        rig.pass();
        assertThat(rig.answer("victim").idleSince()).isNull();
    }
}
