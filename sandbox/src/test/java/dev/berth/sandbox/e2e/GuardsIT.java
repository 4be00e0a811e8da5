package dev.berth.sandbox.e2e;

import static dev.berth.api.WorkloadState.Failed;
import static dev.berth.api.WorkloadState.Running;
import static dev.berth.api.WorkloadState.Succeeded;
import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatNoException;

import dev.berth.api.GpuNode;
import dev.berth.api.GpuWorkloadStatus;
import dev.berth.api.WorkloadState;
import dev.berth.request.RequestKey;
import io.fabric8.kubernetes.client.dsl.base.PatchContext;
import io.fabric8.kubernetes.client.dsl.base.PatchType;
import java.io.IOException;
import java.nio.file.Files;
import java.nio.file.Path;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.io.TempDir;
import org.junit.jupiter.api.parallel.Execution;
import org.junit.jupiter.api.parallel.ExecutionMode;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.CsvSource;

/** Full GPUs, unmanaged processes and faults, where one node of the shared sandbox is enough. */
@Execution(ExecutionMode.CONCURRENT)
class GuardsIT {
    @Test
    void onACriticalGpuOnlyTheProcessesOnTheGpuAreSignalledOnceEach() {
        try (Team team = SharedSandbox.team(1)) {
            String script = "trap 'echo the shell was signalled' USR1; sleep 600 & " + CriticalGpu.CREEP
                    + "berth-sim --vram 7000Mi --state $BERTH_DIR/a & berth-sim --vram 7000Mi --state $BERTH_DIR/b & "
                    + "(trap 'echo the loader was signalled' USR1; while sleep 1; do :; done) & wait";
            String pod = team.start(Work.of("trainer", "100%", 1)
                    .asking(RequestKey.CHECKPOINT_SIGNAL, "SIGUSR1")
                    .running("sh", "-c", script));

            team.eventually(() -> assertThat(team.printed(pod, "checkpoint")).hasSize(2));
            team.eventually(() -> assertThat(
                            team.gpuNode().getStatus().grants().getFirst().alarm())
                    .isNull());
            team.awaitMoreSteps(pod, 20);
            assertThat(team.printed(pod, "checkpoint")).hasSize(2);
            assertThat(team.logs(pod)).doesNotContain("signalled");
            assertThat(team.await("trainer", Running).podName()).isEqualTo(pod);
        }
    }

    @Test
    void aJobWithNoHandlerOnACriticalGpuIsNeverSignalled() {
        try (Team team = SharedSandbox.team(1)) {
            String pod = team.start(Work.of("plain", "100%", 1)
                    .asking(RequestKey.CHECKPOINT_SIGNAL, "SIGUSR1")
                    .running("sh", "-c", CriticalGpu.script("")));

            team.awaitEvent(pod, "NoCheckpointHandler");
            int steps = team.printed(pod, "step").size();
            team.eventually(() -> assertThat(team.printed(pod, "step")).hasSizeGreaterThan(steps + 20));
            assertThat(team.await("plain", Running).podName()).isEqualTo(pod);
        }
    }

    @Test
    void workThatGoesOnAfterAnEmergencyCheckpointSucceedsInItsFirstPod() {
        try (Team team = SharedSandbox.team(1)) {
            String pod = team.start(Work.of("full", "100%", 1)
                    .checkpointing()
                    .running("sh", "-c", CriticalGpu.script("--steps 110 --state /ckpt/step")));

            assertThat(team.await("full", Succeeded).podName()).isEqualTo(pod);
            assertThat(team.printed(pod, "checkpoint")).hasSize(1);
        }
    }

    @Test
    void aDeploymentThatOverrunsAtEveryStartBacksOffAndIsToldTheCure() {
        try (Team team = SharedSandbox.team(1)) {
            team.submit(Work.of("greedy", "2Gi", 1)
                    .asking(RequestKey.ENFORCE, "false")
                    .running("berth-sim", "--vram", "4Gi")
                    .as(Work.Kind.Deployment));

            team.awaitEvent("greedy", "VramOverrun", "vram: 4352Mi");
            assertThat(team.await("greedy", "OverrunBackOff").message()).contains("vram: 4352Mi");
        }
    }

    @Test
    void aSteadyOverrunIsEvictedDespiteItsBudgetAndRunsAgainOnlyWhenItsSpecChanges() {
        try (Team team = SharedSandbox.team(1)) {
            team.create(
                    "{apiVersion: policy/v1, kind: PodDisruptionBudget, metadata: {name: all}, spec: {minAvailable: 1, selector: {}}}");
            String pod = team.start(Work.of("greedy", "4Gi", 1)
                    .asking(RequestKey.ENFORCE, "false")
                    .running("berth-sim", "--vram", "5Gi", "--exit-on-checkpoint")
                    .checkpointing());

            GpuWorkloadStatus status = team.await("greedy", Failed);
            assertThat(status.reason()).isEqualTo("VramOverrun");
            assertThat(status.message()).contains("peak was 5120 MiB", "vram: 5376Mi");
            assertThat(team.printed(pod, "checkpoint")).hasSize(1);
            team.eventually(() -> assertThat(team.pods("greedy")).isEmpty());
            team.afterScheduling(() -> assertThat(team.pods("greedy")).isEmpty());

            team.kubectl("patch", "gw", "greedy", "--type=merge", "-p", "{\"spec\":{\"vram\":\"5376Mi\"}}")
                    .orThrow();
            team.await("greedy", Running);
        }
    }

    @Test
    void aPodOverItsGrantIsEvictedEvenIfItsAnnotationsLeaveNoRoomForTheRequest(@TempDir Path folder)
            throws IOException {
        try (Team team = SharedSandbox.team(1)) {
            Path go = folder.resolve("go");
            team.submit(Work.of("greedy", "2Gi", 1)
                    .asking(RequestKey.ENFORCE, "false")
                    .running(
                            "sh",
                            "-c",
                            "until test -e '%s'; do sleep 0.2; done; exec berth-sim --vram 8Gi".formatted(go)));
            String pod = team.await("greedy", Running).podName();
            int used = team.pod(pod).getMetadata().getAnnotations().entrySet().stream()
                    .mapToInt(
                            entry -> entry.getKey().length() + entry.getValue().length())
                    .sum();
            team.sandbox()
                    .client()
                    .pods()
                    .inNamespace(team.name())
                    .withName(pod)
                    .patch(
                            PatchContext.of(PatchType.JSON_MERGE),
                            "{\"metadata\":{\"annotations\":{\"a\":\"%s\"}}}"
                                    .formatted("x".repeat(256 * 1024 - used - 1)));

            Files.createFile(go);

            assertThat(team.await("greedy", Failed).reason()).isEqualTo("VramOverrun");
            team.eventually(() -> assertThat(team.pods("greedy")).isEmpty());
        }
    }

    @Test
    void anUnmanagedProcessBlocksUntilItIsIgnoredAndACordonUntilItIsLifted() {
        try (Team team = SharedSandbox.team(1)) {
            Process unmanaged = team.sandbox().exec(team.node(), 0, "berth-sim", "--vram", "1Gi");
            try {
                awaitReason(team, "unmanaged(pid=" + unmanaged.pid() + ")");
                team.submit(Work.of("small", "1Gi", 1));
                team.await("small", "GpuUnavailable");

                patch(
                        team,
                        "{\"cordonedGpus\":[0],\"ignoredProcesses\":[{\"gpu\":0,\"pid\":%s}]}"
                                .formatted(unmanaged.pid()));
                awaitReason(team, "cordoned");
                team.kubectl("delete", "gpunode", team.node()).orThrow();
                team.eventually(() -> assertThat(team.gpuNode())
                        .isNotNull()
                        .extracting(GpuNode::getStatus)
                        .isNotNull());
                awaitReason(team, "cordoned");

                patch(team, "{\"cordonedGpus\":null}");
                awaitReason(team, "manual_ignore(gpu=0,pid=" + unmanaged.pid() + ")");
                team.await("small", Running);
                assertThat(unmanaged.isAlive()).isTrue();
            } finally {
                unmanaged.destroy();
                patch(team, "{\"cordonedGpus\":null,\"ignoredProcesses\":null}");
            }
            awaitReason(team, null);
        }
    }

    @ParameterizedTest
    @CsvSource({"ecc 1, ecc_errors", "lost, gpu_lost"})
    void workOnADeadGpuIsQueuedAgainWithoutACheckpoint(String fault, String reason) {
        try (Team team = SharedSandbox.team(1)) {
            String first = team.start(Work.of("work", "4Gi", 1).checkpointing());
            try {
                team.sandbox().fault(("--node " + team.node() + " " + fault).split(" "));
                team.await(
                        "work",
                        status -> status.state() == WorkloadState.Queued
                                && !first.equals(status.podName())
                                && status.message().contains("has failed: " + reason));
                team.eventually(
                        () -> assertThat(team.gpuNode().getStatus().grants()).isEmpty());
            } finally {
                team.sandbox().fault("--node", team.node(), "clear");
            }
            assertThat(team.awaitStepping("work")).isNotEqualTo(first);
            assertThat(team.printed(first, "checkpoint")).isEmpty();
        }
    }

    @Test
    void aHarmlessXidDisturbsNobodyAndAFatalOneThatTheAgentMissedLastsUntilTheReset() {
        try (Team team = SharedSandbox.team(1)) {
            String first = team.start(Work.of("work", "4Gi", 1).checkpointing());
            team.sandbox().fault("--node", team.node(), "xid", "63");
            team.eventually(() -> assertThat(
                            team.kubectl("describe", "gpunode", team.node()).orThrow())
                    .contains("GpuXid"));
            assertThat(team.gpuNode().getStatus().gpus().getFirst().available()).isTrue();
            assertThat(team.status("work").podName()).isEqualTo(first);

            team.sandbox().kill("agent", "--node", team.node());
            team.sandbox().fault("--node", team.node(), "xid", "119");
            team.sandbox().start("agent", "--node", team.node());
            try {
                awaitReason(team, "reset_required");
                team.await("work", WorkloadState.Queued);
            } finally {
                // The reset fails for as long as the job or the agent has the GPU open.
                team.eventually(() ->
                        assertThatNoException().isThrownBy(() -> team.sandbox().fault("--node", team.node(), "reset")));
            }
            assertThat(team.awaitStepping("work")).isNotEqualTo(first);
            assertThat(team.printed(first, "checkpoint")).isEmpty();
        }
    }

    private static void awaitReason(Team team, String reason) {
        team.eventually(
                () -> assertThat(team.gpuNode().getStatus().gpus().getFirst().reason())
                        .isEqualTo(reason));
    }

    private static void patch(Team team, String spec) {
        team.kubectl("patch", "gpunode", team.node(), "--type=merge", "-p", "{\"spec\":" + spec + "}")
                .orThrow();
    }
}
