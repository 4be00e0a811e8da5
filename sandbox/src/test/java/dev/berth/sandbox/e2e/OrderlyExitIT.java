package dev.berth.sandbox.e2e;

import static org.assertj.core.api.Assertions.assertThat;

import dev.berth.api.PodRequests;
import java.nio.file.Path;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.io.TempDir;
import org.junit.jupiter.api.parallel.Execution;
import org.junit.jupiter.api.parallel.ExecutionMode;

/** A pod that names a signal checkpoints before SIGTERM, however Kubernetes ends it. */
@Execution(ExecutionMode.CONCURRENT)
class OrderlyExitIT {
    @Test
    void kubectlDrainLetsAWorkloadAndAJobCheckpoint() {
        try (Team team = SharedSandbox.team(1)) {
            team.submit(slowToSave("job").as(Work.Kind.Job).flags("--exit-on-checkpoint"));
            String train = team.start(slowToSave("train"));
            String job = team.awaitStepping("job");

            try {
                team.kubectl("drain", team.node(), "--pod-selector=app in (train,job)", "--timeout=90s")
                        .orThrow();
                assertThat(team.pod(train)).isNull();
                assertThat(team.pod(job)).isNull();
            } finally {
                team.kubectl("uncordon", team.node()).orThrow();
            }

            team.awaitResumed("train", train);
            team.awaitResumed("job", job);
            assertThat(team.job("job")).isEqualTo(JobCounts.NONE);
        }
    }

    @Test
    void anEvictionSendsNoSignalUntilItsDisruptionBudgetAllowsIt() {
        try (Team team = SharedSandbox.team(1)) {
            String pod = team.start(slowToSave("train"));
            team.create(
                    "{apiVersion: policy/v1, kind: PodDisruptionBudget, metadata: {name: b}, spec: {minAvailable: 1, selector: {}}}");
            awaitAllowedDisruptions(team, 0);

            assertThat(team.evict(pod, "").output()).contains("TooManyRequests", "disruption budget");
            team.edit("pdb/b", "minAvailable: 0");
            awaitAllowedDisruptions(team, 1);
            team.evict(pod, "?dryRun=All");
            team.afterScheduling(() -> assertThat(team.requests(pod)).isEqualTo(PodRequests.NONE));
            assertThat(team.printed(pod, "checkpoint")).isEmpty();

            // The caller is told to try again, but need not: the operator finishes the eviction.
            assertThat(team.evict(pod, "").output()).contains("TooManyRequests");
            team.awaitResumed("train", pod);
            assertThat(team.printed(pod, "checkpoint")).hasSize(1);
            assertThat(team.status("train").preemptions()).isZero();
        }
    }

    @Test
    void aSuspendedJobCheckpointsAndItsExitIsNotCounted() {
        try (Team team = SharedSandbox.team(1)) {
            String pod = team.start(slowToSave("job").as(Work.Kind.Job).flags("--exit-on-checkpoint"));

            team.edit("job/job", "suspend: true");
            team.eventually(() -> assertThat(team.pods("job")).isEmpty());
            team.edit("job/job", "suspend: false");

            team.awaitResumed("job", pod);
            assertThat(team.job("job")).isEqualTo(JobCounts.NONE);
        }
    }

    @Test
    void aRolloutAndAScaleDownEachCheckpointOnce() {
        try (Team team = SharedSandbox.team(1)) {
            String first = team.start(slowToSave("web").as(Work.Kind.Deployment));

            team.kubectl("rollout", "restart", "deployment/web").orThrow();
            team.eventually(() -> assertThat(team.pod(first)).isNull());
            assertThat(team.printed(first, "checkpoint")).hasSize(1);

            String second = team.awaitStepping("web");
            team.edit("deployment/web", "replicas: 0");
            team.eventually(() -> assertThat(team.pods("web")).isEmpty());
            assertThat(team.printed(second, "checkpoint")).hasSize(1);
        }
    }

    @Test
    void aPodsOwnPreStopHookRunsAfterTheCheckpoint(@TempDir Path folder) {
        try (Team team = SharedSandbox.team(1)) {
            Path copy = folder.resolve("copy");
            String pod = team.start(slowToSave("train")
                    .container("lifecycle: {preStop: {exec: {command: [sh, -c, 'cp /ckpt/step \"%s\"']}}}"
                            .formatted(copy)));

            team.kubectl("delete", "pod", pod, "--timeout=90s").orThrow();

            team.awaitResumed("train", pod);
            assertThat(copy)
                    .content()
                    .isEqualToIgnoringWhitespace(
                            team.printed(pod, "checkpoint").getLast().toString());
        }
    }

    @Test
    void aPodWhoseOwnHookCannotBeChainedStillCheckpointsFirst() {
        try (Team team = SharedSandbox.team(1)) {
            String pod = team.start(slowToSave("train").container("lifecycle: {preStop: {exec: {command: ['true']}}}"));

            team.kubectl("delete", "pod", pod, "--timeout=90s").orThrow();

            assertThat(team.printed(pod, "checkpoint")).hasSize(1);
            team.awaitResumed("train", pod);
        }
    }

    /** SIGTERM ends this work at once, so it prints a checkpoint only if it was given the time. */
    private static Work slowToSave(String name) {
        return Work.of(name, "4Gi", 1).checkpointing().flags("--checkpoint-ms", "1000");
    }

    private static void awaitAllowedDisruptions(Team team, int count) {
        var budget = team.sandbox()
                .client()
                .policy()
                .v1()
                .podDisruptionBudget()
                .inNamespace(team.name())
                .withName("b");
        team.eventually(() -> assertThat(budget.get().getStatus())
                .matches(status -> status.getCurrentHealthy() == 1 && status.getDisruptionsAllowed() == count));
    }
}
