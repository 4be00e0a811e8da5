package dev.berth.sandbox.e2e;

import static dev.berth.api.WorkloadState.Failed;
import static dev.berth.api.WorkloadState.Running;
import static dev.berth.api.WorkloadState.Succeeded;
import static dev.berth.sandbox.e2e.IsolatedSandbox.SANDBOX;
import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatThrownBy;

import dev.berth.api.CheckpointReport;
import dev.berth.api.RequestedCheckpoint;
import dev.berth.request.RequestKey;
import dev.berth.sandbox.process.Daemon;
import dev.berth.sandbox.process.ProcessTree;
import java.io.IOException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.List;
import java.util.stream.Stream;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.io.TempDir;

/** Work is neither lost nor repeated while the operator, an agent or the API server is down. */
@IsolatedSuite
class OutageIT {
    @TempDir
    Path folder;

    @Test
    void withoutTheOperatorPodsFinishAndAreNotRunAgainAndAJobGetsNoEmergencySignal() throws IOException {
        try (Team team = IsolatedSandbox.team(0);
                Team full = IsolatedSandbox.team(1)) {
            team.submit(finishesOnGo("job").as(Work.Kind.Job));
            team.submit(finishesOnGo("cleaned"));
            full.submit(fillsItsGpuOnGo().as(Work.Kind.Job));
            team.await("job", Running);
            String cleaned = team.await("cleaned", Running).podName();
            String filling = full.await("filling", Running).podName();

            SANDBOX.kill("operator");
            try {
                go();
                team.kubectl("run", "other", "--image=x").orThrow();
                team.eventually(() ->
                        assertThat(team.pod("other").getStatus().getPhase()).isEqualTo("Running"));
                assertThatThrownBy(() -> team.submit(Work.of("new", "1Gi", 0).as(Work.Kind.Pod)))
                        .hasMessageContaining("pods.berth.dev");
                team.eventually(() -> assertThat(team.job("job")).isEqualTo(new JobCounts(1, 0, "Complete")));
                team.eventually(() ->
                        assertThat(team.pod(cleaned).getStatus().getPhase()).isEqualTo("Succeeded"));
                team.kubectl("delete", "pod", cleaned, "--timeout=60s").orThrow();

                full.eventually(
                        () -> assertThat(full.gpuNode().getStatus().grants()).anyMatch(grant -> grant.alarm() != null));
                full.awaitMoreSteps(filling, 20);
                assertThat(full.logs(filling)).doesNotContain("signalled");
            } finally {
                SANDBOX.start("operator");
            }

            assertThat(team.await("cleaned", status -> status.state() == Succeeded || status.attempt() > 1)
                            .attempt())
                    .isOne();
            full.awaitResumed("filling", filling);
            assertThat(full.job("filling")).isEqualTo(JobCounts.NONE);
        }
    }

    @Test
    void aJobsPodThatFinishesAfterACheckpointAndIsDeletedWithoutTheOperatorDoesNotRunAgain() throws IOException {
        try (Team team = IsolatedSandbox.team(0)) {
            String script = "berth-sim --vram 1Gi --state /ckpt/step --checkpoint-ms 3000 & " + waitForGo();
            String pod = team.start(
                    Work.of("job", "1Gi", 0).as(Work.Kind.Job).checkpointing().running("sh", "-c", script));
            String request = RequestedCheckpoint.id(team.pod(pod).getMetadata().getUid(), "now");
            team.kubectl("annotate", "gpuworkload", pod, RequestedCheckpoint.ANNOTATION + "=" + request)
                    .orThrow();
            team.eventually(
                    () -> assertThat(team.requests(pod).jobFinalizerRemoved()).isTrue());

            SANDBOX.kill("operator");
            try {
                team.eventually(() -> assertThat(team.gpuNode().getStatus().grants())
                        .anyMatch(
                                grant -> grant.reportOn(team.requests(pod).id().orElseThrow())
                                        .filter(CheckpointReport::resolved)
                                        .isPresent()));
                go();
                team.eventually(
                        () -> assertThat(team.pod(pod).getStatus().getPhase()).isEqualTo("Succeeded"));
                team.kubectl("delete", "pod", pod, "--timeout=60s").orThrow();
                assertThat(team.job("job")).isEqualTo(JobCounts.NONE);
            } finally {
                SANDBOX.start("operator");
            }

            team.eventually(() -> assertThat(team.job("job")).isEqualTo(new JobCounts(1, 0, "Complete")));
            assertThat(team.kubectl("get", "pods", "--no-headers").orThrow().lines())
                    .singleElement()
                    .asString()
                    .contains("AlreadyFinished");
        }
    }

    @Test
    void withoutTheOperatorDeletionsAndEvictionsGoThroughAndCheckpointWhereThatIsSafe() {
        try (Team team = IsolatedSandbox.team(0)) {
            // The first three must leave once they have saved, because their grace outlasts this test.
            team.submit(exitsOnCheckpoint("deleted", "5m"));
            team.submit(Work.of("evicted", "1Gi", 0).checkpointing().asking(RequestKey.CHECKPOINT_GRACE, "5m"));
            team.submit(exitsOnCheckpoint("job", "5m").as(Work.Kind.Job));
            team.submit(exitsOnCheckpoint("tracked", "3s").as(Work.Kind.Job).owner("podReplacementPolicy: Failed"));
            team.start(Work.of("bare", "1Gi", 0).as(Work.Kind.Pod));
            String deleted = team.awaitStepping("deleted");
            String evicted = team.awaitStepping("evicted");
            String job = team.awaitStepping("job");
            String tracked = team.awaitStepping("tracked");

            SANDBOX.kill("operator");
            try {
                team.evict(evicted, "").orThrow();
                team.kubectl("delete", "pod", deleted, job, tracked, "bare", "--timeout=60s")
                        .orThrow();
                team.eventually(() -> assertThat(team.pod(evicted)).isNull());
            } finally {
                SANDBOX.start("operator");
            }

            // By default a Job counts a deleted pod at once. The other Job would count an exit 0, so its pod gets no
            // signal.
            assertThat(team.printed(job, "checkpoint")).hasSize(1);
            assertThat(team.printed(tracked, "checkpoint")).isEmpty();
            team.eventually(() ->
                    assertThat(Stream.of("job", "tracked").map(team::job)).containsOnly(new JobCounts(0, 1, "Failed")));
            team.awaitResumed("deleted", deleted);
            team.awaitResumed("evicted", evicted);
            team.await("bare", Failed);
        }
    }

    @Test
    void workThatExitsOnASignalWhoseAgentThenDiesRunsAgain() throws IOException {
        try (Team team = IsolatedSandbox.team(0)) {
            team.submit(fillsItsGpuOnGo("--checkpoint-ms 2000"));
            String pod = team.await("filling", Running).podName();
            go();
            team.eventually(() -> assertThat(team.logs(pod)).contains("signalled"));

            SANDBOX.kill("agent", "--node", team.node());
            try {
                assertThat(team.printed(pod, "checkpoint"))
                        .as("checkpoints that the agent could see")
                        .isEmpty();
                team.eventually(() -> assertThat(team.pod(pod))
                        .matches(
                                now -> now == null || now.getStatus().getPhase().equals("Succeeded")));
            } finally {
                SANDBOX.start("agent");
            }

            team.awaitResumed("filling", pod);
        }
    }

    @Test
    void anEmergencySignalAndProgramsThatStartBothWaitForTheApiServer() throws IOException {
        try (Team full = IsolatedSandbox.team(0);
                Team later = IsolatedSandbox.team(1)) {
            full.submit(fillsItsGpuOnGo());
            String pod = full.await("filling", Running).podName();
            List<Daemon> programs = Stream.of("operator", "agent-" + later.node())
                    .map(name -> new Daemon(SANDBOX.dir(), name))
                    .toList();

            SANDBOX.kill("apiserver");
            programs.forEach(Daemon::kill);
            programs.forEach(Daemon::start);
            List<ProcessTree> started = programs.stream()
                    .map(program -> program.process().orElseThrow())
                    .toList();
            try {
                go();
                full.awaitMoreSteps(pod, 80);
                assertThat(full.logs(pod)).doesNotContain("signalled");
            } finally {
                SANDBOX.start("apiserver");
                full.eventually(
                        () -> assertThat(full.kubectl("get", "--raw=/readyz").succeeded())
                                .isTrue());
                // If a program has exited, the other tests need it back.
                SANDBOX.start("operator");
                SANDBOX.start("agent");
            }

            full.awaitResumed("filling", pod);
            full.awaitEvent(pod, "CheckpointSignalled");
            later.start(Work.of("work", "1Gi", 0));
            assertThat(started).allMatch(ProcessTree::rootLives);
        }
    }

    private void go() throws IOException {
        Files.createFile(folder.resolve("go"));
    }

    private String waitForGo() {
        return "until test -e '%s'; do sleep 0.1; done".formatted(folder.resolve("go"));
    }

    private Work finishesOnGo(String name) {
        return Work.of(name, "1Gi", 0).running("sh", "-c", waitForGo());
    }

    /** The first pod turns its GPU critical, and exits 0 on the emergency signal. The next pod takes little. */
    private Work fillsItsGpuOnGo(String... flags) {
        String sim = "exec berth-sim --trace --state /ckpt/step --exit-on-checkpoint " + String.join(" ", flags);
        String script = "test -e /ckpt/step && %1$s --vram 1Gi; %2$s; %3$s %1$s --vram %4$s"
                .formatted(sim, waitForGo(), CriticalGpu.CREEP, CriticalGpu.JOB_VRAM);
        return Work.of("filling", "100%", 1).checkpointing().running("sh", "-c", script);
    }

    private static Work exitsOnCheckpoint(String name, String grace) {
        return Work.of(name, "1Gi", 0)
                .checkpointing()
                .flags("--exit-on-checkpoint")
                .asking(RequestKey.CHECKPOINT_GRACE, grace);
    }
}
