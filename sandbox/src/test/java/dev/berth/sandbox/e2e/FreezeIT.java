package dev.berth.sandbox.e2e;

import static org.assertj.core.api.Assertions.assertThat;
import static org.awaitility.Awaitility.await;

import dev.berth.api.Alarm;
import dev.berth.api.FreezeReasons;
import dev.berth.api.GpuWorkloadStatus;
import dev.berth.api.GrantAnswer;
import dev.berth.api.WorkloadState;
import dev.berth.request.RequestKey;
import dev.berth.sandbox.SandboxException;
import dev.berth.sandbox.home.Install;
import dev.berth.sandbox.process.CommandResult;
import dev.berth.sandbox.process.Daemon;
import java.net.URI;
import java.time.Duration;
import java.util.List;
import java.util.Locale;
import java.util.stream.IntStream;
import java.util.stream.Stream;
import org.junit.jupiter.api.AfterAll;
import org.junit.jupiter.api.BeforeAll;
import org.junit.jupiter.api.MethodOrderer;
import org.junit.jupiter.api.Order;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.TestMethodOrder;

/** Freezing through the shipped agent, helper and cap, on the simulated driver. It kills an agent, and ends with an uninstall. */
@IsolatedSuite
@TestMethodOrder(MethodOrderer.OrderAnnotation.class)
class FreezeIT {
    private static Sandbox sandbox;

    @BeforeAll
    static void up() {
        sandbox = Sandbox.up();
    }

    @AfterAll
    static void down() {
        sandbox.close();
    }

    @Test
    void aBarePodIsFrozenForAnUrgentOneAndGoesOnInTheSameProcessAheadOfYoungerWork() {
        try (Team team = team()) {
            team.start(freezing("script").as(Work.Kind.Pod));
            long pid = sandbox.smi().getFirst().processes().getFirst().pid();
            team.submit(Work.of("younger", "10Gi", 0));
            team.start(Work.of("urgent", "10Gi", 9));

            GpuWorkloadStatus frozen = team.await("script", "InsufficientVram");
            assertThat(frozen)
                    .extracting(GpuWorkloadStatus::state, GpuWorkloadStatus::preemptions)
                    .containsExactly(WorkloadState.Frozen, 1);
            team.await("script", status -> Integer.valueOf(1).equals(status.queuePosition()));
            int steps = team.printed("script", "step").size();
            team.awaitMoreSteps(team.status("urgent").podName(), 10);
            assertThat(team.printed("script", "step")).hasSize(steps);

            team.delete("urgent");
            team.await("script", WorkloadState.Running);
            team.awaitMoreSteps("script", 3);
            List<Integer> printed = team.printed("script", "step");
            assertThat(printed)
                    .isEqualTo(IntStream.rangeClosed(1, printed.size()).boxed().toList());
            assertThat(sandbox.smi().getFirst().processes()).singleElement().matches(process -> process.pid() == pid);
            assertThat(team.status("younger").state()).isEqualTo(WorkloadState.Queued);
            team.awaitEvent("script", "Thawed");
        }
    }

    @Test
    void aMirrorIsSuspendedAndResumedAcrossACrashAndItsCapStillHolds() {
        try (Team team = team()) {
            team.start(freezing("script")
                    .as(Work.Kind.Pod)
                    .running("berth-sim", "--vram", "9Gi", "--grow", "256Mi", "--ignore-oom"));
            assertThat(team.kubectl(
                                    "patch",
                                    "gw/script",
                                    "--type=merge",
                                    "-p",
                                    "{\"spec\": {\"suspend\": true, \"priority\": 5}}")
                            .output())
                    .contains("read-only");
            sandbox.fault("hang", "cuCheckpointProcessCheckpoint");
            berth(team, "suspend", "script", "--timeout=0").orThrow();
            team.eventually(
                    () -> assertThat(team.gpuNode().getStatus().grants()).anyMatch(GrantAnswer::paused));
            sandbox.kill("agent");
            sandbox.fault("clear");
            sandbox.start("agent");
            assertThat(team.await("script", FreezeReasons.SUSPENDED).state()).isEqualTo(WorkloadState.Frozen);
            assertThat(sandbox.smi().getFirst().usedMiB()).isZero();

            assertThat(berth(team, "resume", "script").orThrow()).contains("Running");
            team.awaitMoreSteps("script", 20);
            assertThat(team.logs("script")).contains("out of memory");
            assertThat(sandbox.smi().getFirst().usedMiB()).isBetween(10_240L, Alarm.toleratedMiB(10_240));
        }
    }

    @Test
    void withNoRoomInItsMemoryLimitABarePodIsLeftRunningAndAWorkloadIsEvicted() {
        try (Team team = team()) {
            String limit = "resources: {limits: {memory: 2Gi}}";
            Work bare = freezing("bare")
                    .asking(RequestKey.VRAM, "7Gi")
                    .running("berth-sim", "--vram", "7Gi")
                    .container(limit)
                    .as(Work.Kind.Pod);
            Work again = freezing("again")
                    .asking(RequestKey.VRAM, "7Gi")
                    .asking(RequestKey.PRIORITY, "1")
                    .running("berth-sim", "--vram", "7Gi")
                    .container(limit);
            for (Work work : List.of(bare, again)) {
                assertThat(sandbox.apply(work.manifest(team.name()), "-n", team.name())
                                .orThrow())
                        .contains("Warning", "memory limit");
                team.awaitStepping(work.name());
            }
            team.start(Work.of("urgent", "7Gi", 9));

            assertThat(team.await("again", WorkloadState.Queued).preemptions()).isEqualTo(1);
            team.awaitEvent("bare", "FreezeRefused", "memory limit");
            team.awaitMoreSteps("bare", 3);
        }
    }

    @Test
    void anIdleNotebookYieldsToAnyWaiterAndComesBackWhenItIsUsed() {
        try (Team team = team()) {
            team.start(freezing("notebook")
                    .asking(RequestKey.PRIORITY, "5")
                    .asking(RequestKey.IDLE_TIMEOUT, "10s")
                    .flags("--phases", "Idle:30s,GpuCompute:1h"));
            team.await("notebook", status -> status.idleSince() != null);
            assertThat(berth(team, "top", "--idle").orThrow()).contains("notebook");
            assertThat(team.status("notebook").state()).isEqualTo(WorkloadState.Running);

            team.start(Work.of("batch", "10Gi", 0));
            String pod = team.await("notebook", FreezeReasons.IDLE).podName();
            team.awaitEvent(pod, "IdleTimeout");

            assertThat(team.await(
                                    "notebook",
                                    status -> status.state() == WorkloadState.Running && status.idleSince() == null)
                            .podName())
                    .isEqualTo(pod);
            team.awaitMoreSteps(pod, 3);
        }
    }

    @Test
    void aFrozenPodCanBeEvictedAndOneWhoseGpuIsLostIsQueuedAgain() {
        try (Team team = team()) {
            team.start(freezing("drained").as(Work.Kind.Pod));
            team.edit("gw/drained", "suspend: true");
            team.await("drained", WorkloadState.Frozen);
            team.evict("drained", "").orThrow();
            team.eventually(() -> assertThat(team.pod("drained")).isNull());

            String pod = team.start(freezing("lost"));
            team.edit("gw/lost", "suspend: true");
            team.await("lost", WorkloadState.Frozen);
            sandbox.fault("lost");
            team.await("lost", WorkloadState.Suspended);
            team.eventually(() -> assertThat(team.pod(pod)).isNull());
            sandbox.fault("clear");
        }
    }

    @Test
    @Order(Integer.MAX_VALUE)
    void anUninstallThawsWhatFitsAndNamesWhatDoesNot() {
        sandbox.kill("agent");
        // A proof that the agent had begun holds the GPU for a moment more.
        await().atMost(Duration.ofMinutes(1))
                .ignoreException(SandboxException.class)
                .untilAsserted(() -> sandbox.fault("reset"));
        sandbox.start("agent");
        Team team = team();
        for (String size : List.of("10Gi", "4Gi")) {
            String name = "holds-" + size.toLowerCase(Locale.ROOT);
            team.start(Work.of(name, size, 0)
                    .asking(RequestKey.ON_PREEMPT, "Freeze")
                    .as(Work.Kind.Pod));
            team.edit("gw/" + name, "suspend: true");
            team.await(name, WorkloadState.Frozen);
        }
        team.start(Work.of("running", "8Gi", 0));
        String url = "--set=webhook.url="
                + URI.create(sandbox.webhook().getUrl()).resolve("/").toString().replaceFirst("/$", "");
        sandbox.helm(
                        "install",
                        "berth",
                        Install.current().home().resolve("share/chart").toString(),
                        url,
                        "--take-ownership",
                        "--force-conflicts")
                .orThrow();
        sandbox.kill("operator");

        sandbox.helm("uninstall", "berth", "--wait").orThrow();
        // The sandbox's agent is no pod, so this is the SIGTERM that the end of its DaemonSet would bring.
        ProcessHandle.of(new Daemon(sandbox.dir(), "agent-node-0")
                        .process()
                        .orElseThrow()
                        .pid())
                .orElseThrow()
                .destroy();

        team.awaitMoreSteps("holds-4gi", 3);
        team.awaitEvent("holds-10gi", "BerthUninstalled", "frozen");
        assertThat(team.events()).noneMatch(event -> event.startsWith("holds-4gi BerthUninstalled"));
        assertThat(sandbox.smi().getFirst()).matches(gpu -> gpu.usedMiB() == 12 * 1024 && gpu.failedAllocations() == 0);
    }

    private static Team team() {
        return new Team(sandbox, List.of("node-0"), () -> {});
    }

    private static Work freezing(String name) {
        return Work.of(name, "10Gi", 0).asking(RequestKey.ON_PREEMPT, "Freeze");
    }

    private static CommandResult berth(Team team, String... arguments) {
        return CommandResult.of(Stream.concat(
                        Stream.of(
                                Install.current().program("kubectl-berth"),
                                "--kubeconfig=" + sandbox.dir().kubeconfig(),
                                "-n",
                                team.name()),
                        Stream.of(arguments))
                .toList());
    }
}
