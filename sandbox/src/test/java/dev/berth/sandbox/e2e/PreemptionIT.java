package dev.berth.sandbox.e2e;

import static dev.berth.api.WorkloadState.Checkpointing;
import static dev.berth.api.WorkloadState.Running;
import static dev.berth.api.WorkloadState.Succeeded;
import static dev.berth.api.WorkloadState.Suspended;
import static org.assertj.core.api.Assertions.assertThat;

import dev.berth.api.GpuNode;
import dev.berth.api.GpuWorkloadStatus;
import dev.berth.api.Names;
import dev.berth.api.PodAnnotation;
import dev.berth.api.PodRequests;
import dev.berth.request.RequestKey;
import io.fabric8.kubernetes.api.model.ObjectMeta;
import java.time.Instant;
import java.util.ArrayList;
import java.util.List;
import java.util.function.UnaryOperator;
import java.util.stream.IntStream;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.parallel.Execution;
import org.junit.jupiter.api.parallel.ExecutionMode;

@Execution(ExecutionMode.CONCURRENT)
class PreemptionIT {
    @Test
    void aRestrictedPodThatCheckpointsAndExitsZeroIsQueuedAgain() {
        try (Team team = SharedSandbox.team(1)) {
            team.kubectl("label", "namespace", team.name(), "pod-security.kubernetes.io/enforce=restricted")
                    .orThrow();
            UnaryOperator<Work> restricted = work -> work.container(
                    "securityContext: {runAsNonRoot: true, allowPrivilegeEscalation: false, capabilities: {drop: [ALL]}, seccompProfile: {type: RuntimeDefault}}");
            String victim = team.start(
                    restricted.apply(Work.of("low", "10Gi", 1).checkpointing().flags("--exit-on-checkpoint")));

            team.start(restricted.apply(Work.of("high", "10Gi", 2)));

            GpuWorkloadStatus low = team.await("low", "InsufficientVram");
            assertThat(low.preemptions()).isEqualTo(1);
            assertThat(low.message()).contains("Preempted by " + team.name() + "/high-");
            assertThat(team.printed(victim, "checkpoint")).hasSize(1);
        }
    }

    @Test
    void aJobWithNoRetriesSurvivesThreePreemptions() {
        try (Team team = SharedSandbox.team(1)) {
            // It can finish only in its fourth pod, however slowly this test runs.
            String script =
                    "echo >>/ckpt/runs; test $(wc -l </ckpt/runs) = 4 && last=$(($(cat /ckpt/step) + 5)) || last=99999;"
                            + " exec berth-sim --vram 10Gi --state /ckpt/step --exit-on-checkpoint --steps $last";
            team.submit(
                    Work.of("job", "10Gi", 1).as(Work.Kind.Job).checkpointing().running("sh", "-c", script));
            List<Integer> steps = new ArrayList<>();
            for (int round = 0; round < 3; round++) {
                String victim = team.awaitStepping("job");
                team.start(Work.of("high-" + round, "10Gi", 2));
                team.await("job", "InsufficientVram");
                steps.addAll(team.printed(victim, "step"));
                assertThat(team.job("job")).isEqualTo(JobCounts.NONE);
                team.delete("high-" + round);
            }
            int saved = steps.getLast();

            steps.addAll(team.printed(team.await("job", Succeeded).podName(), "step"));

            assertThat(steps)
                    .isEqualTo(IntStream.rangeClosed(1, saved + 5).boxed().toList());
            team.eventually(() -> assertThat(team.job("job")).isEqualTo(new JobCounts(1, 0, "Complete")));
        }
    }

    @Test
    void aDisruptionBudgetSendsThePreemptorToAnotherVictimOrMakesItWait() {
        try (Team team = SharedSandbox.team(1)) {
            String guarded = team.start(Work.of("guarded", "6Gi", 1).checkpointing());
            team.start(Work.of("other", "6Gi", 2));
            team.create(
                    "{apiVersion: policy/v1, kind: PodDisruptionBudget, metadata: {name: b}, spec: {minAvailable: 1, selector: {matchLabels: {app: guarded}}}}");

            team.start(Work.of("first", "6Gi", 5));
            team.submit(Work.of("second", "6Gi", 5));

            assertThat(team.await("other", "DisruptionBudget").preemptions()).isEqualTo(1);
            assertThat(team.await("second", "DisruptionBudget").message()).contains(guarded, "PodDisruptionBudget");
            assertThat(team.status("guarded").podName()).isEqualTo(guarded);
            assertThat(team.printed(guarded, "checkpoint")).isEmpty();
        }
    }

    @Test
    void aVictimThatIgnoresBothSignalsGoesWhenTheCappedGracesEnd() {
        try (Team team = SharedSandbox.team(1)) {
            String victim = team.start(Work.of("deaf", "10Gi", 1)
                    .checkpointing()
                    .flags("--checkpoint-ms", "86400000", "--ignore-term")
                    .asking(RequestKey.CHECKPOINT_GRACE, "24h")
                    .pod("terminationGracePeriodSeconds: 86400"));

            team.start(Work.of("high", "10Gi", 2));

            assertThat(team.printed(victim, "checkpoint")).isEmpty();
            team.awaitEvent(victim, "Evicted", "No checkpoint was acknowledged");
        }
    }

    @Test
    void memoryThatNeverLeavesStaysBookedAndThePreemptorTriesElsewhere() {
        try (Team team = SharedSandbox.team(2)) {
            team.start(Work.of("lowest", "10Gi", 1));
            team.start(Work.of("low", "10Gi", 2));
            String leaky = team.status("lowest").node();
            team.sandbox().fault("--node", leaky, "leak");
            try {
                team.start(Work.of("high", "10Gi", 5));

                assertThat(team.status("high").node()).isNotEqualTo(leaky);
                assertThat(team.await("lowest", "WaitingForPredecessor").message())
                        .contains("has not left its GPU");
                GpuNode node = team.sandbox()
                        .client()
                        .resources(GpuNode.class)
                        .withName(leaky)
                        .get();
                assertThat(node.getStatus().gpus().getFirst().grantedMiB()).isEqualTo(10 * 1024);
            } finally {
                team.sandbox().fault("--node", leaky, "clear");
            }
            assertThat(team.await("low", status -> status.preemptions() == 1 && status.state() == Running)
                            .node())
                    .isEqualTo(leaky);
        }
    }

    @Test
    void nobodyIsPreemptedForAPodThatCouldNotRunThereAnyway() {
        try (Team team = SharedSandbox.team(1)) {
            String low = team.start(Work.of("low", "10Gi", 1).checkpointing());

            team.submit(Work.of("greedy", "10Gi", 5).container("resources: {requests: {cpu: '65'}}"));
            team.submit(Work.of("picky", "10Gi", 5).pod("nodeSelector: {zone: mars}"));

            assertThat(team.await("greedy", "NoMatchingNode").message()).contains("not enough cpu");
            assertThat(team.await("picky", "NoMatchingNode").message()).contains("nodeSelector");
            team.afterScheduling(() -> assertThat(team.status("low").state()).isEqualTo(Running));
            assertThat(team.printed(low, "checkpoint")).isEmpty();
        }
    }

    @Test
    void aVictimIsSparedWhenItsPreemptorIsDeleted() {
        try (Team team = SharedSandbox.team(1)) {
            String victim = team.start(
                    Work.of("job", "10Gi", 1).as(Work.Kind.Job).checkpointing().flags("--checkpoint-ms", "7000"));
            team.submit(Work.of("high", "10Gi", 2).as(Work.Kind.Pod));
            team.await("job", Checkpointing);

            team.delete("high");

            team.eventually(() -> {
                ObjectMeta pod = team.pods("job").getFirst().getMetadata();
                assertThat(pod.getName()).isEqualTo(victim);
                assertThat(PodRequests.read(pod.getAnnotations())).isEqualTo(PodRequests.NONE);
                assertThat(pod.getFinalizers()).contains(Names.JOB_FINALIZER);
            });
            assertThat(team.await("job", Running).preemptions()).isZero();
        }
    }

    @Test
    void aSparedVictimThatExitsOnItsCheckpointResumes() {
        try (Team team = SharedSandbox.team(1)) {
            String victim = team.start(
                    Work.of("low", "10Gi", 1).checkpointing().flags("--checkpoint-ms", "3000", "--exit-on-checkpoint"));
            team.submit(Work.of("high", "10Gi", 2).as(Work.Kind.Pod));
            team.eventually(() ->
                    assertThat(team.gpuNode().getStatus().grants()).anyMatch(grant -> grant.checkpoint() != null));

            team.delete("high");

            team.await("low", status -> status.attempt() == 2);
            team.awaitResumed("low", victim);
        }
    }

    @Test
    void aPodIsNotEvictedUntilItsSlowestRankHasSaved() {
        try (Team team = SharedSandbox.team(1)) {
            String rank = "berth-sim --vram 5Gi --state /ckpt/rank-%1$d --rank %1$d --checkpoint-ms %2$d & ";
            String victim = team.start(Work.of("ranks", "10Gi", 1)
                    .checkpointing()
                    .running("sh", "-c", rank.formatted(0, 0) + rank.formatted(1, 4000) + "wait"));
            team.eventually(() -> assertThat(team.printed(victim, "step"))
                    .filteredOn(step -> step == 1)
                    .hasSize(2));

            team.start(Work.of("high", "10Gi", 2));

            assertThat(team.printed(victim, "checkpoint")).hasSize(2);
        }
    }

    @Test
    void anEvictionWhoseCauseIsUnknownToThisReleaseIsCancelledAndHoldsUpNobody() {
        try (Team team = SharedSandbox.team(1)) {
            String pod = team.start(Work.of("work", "4Gi", 1).checkpointing());
            String request = "{\"id\":\"1\",\"cause\":\"Later\",\"detail\":\"\",\"deadline\":%d,\"later\":true}"
                    .formatted(Instant.now().plusSeconds(60).toEpochMilli());

            team.kubectl(
                            "annotate",
                            "pod",
                            pod,
                            "--field-manager=berth",
                            PodAnnotation.DISPLACEMENT.key() + "=" + request)
                    .orThrow();

            team.start(Work.of("other", "4Gi", 1));
            team.eventually(() -> assertThat(team.pod(pod).getMetadata().getAnnotations())
                    .doesNotContainKeys(PodAnnotation.DISPLACEMENT.key(), PodAnnotation.PENDING_CHECKPOINT.key()));
            assertThat(team.await("work", Running).podName()).isEqualTo(pod);
        }
    }

    @Test
    void aSuspendedWorkloadCheckpointsAndLaterResumes() {
        try (Team team = SharedSandbox.team(1)) {
            String first =
                    team.start(Work.of("work", "10Gi", 1).checkpointing().asking(RequestKey.PREEMPTIBLE, "false"));

            team.edit("gw/work", "suspend: true");
            team.await("work", Suspended);
            team.eventually(
                    () -> assertThat(team.gpuNode().getStatus().grants()).isEmpty());
            team.eventually(() -> assertThat(team.pods("work")).isEmpty());
            team.edit("gw/work", "suspend: false");

            team.awaitResumed("work", first);
            assertThat(team.status("work").preemptions()).isZero();
        }
    }

    @Test
    void aPodWithNoHandlerGetsNoSignal() {
        try (Team team = SharedSandbox.team(1)) {
            String victim = team.start(Work.of("low", "10Gi", 1).asking(RequestKey.CHECKPOINT_SIGNAL, "usr1"));

            team.submit(Work.of("high", "10Gi", 2));

            team.awaitEvent(victim, "NoCheckpointHandler", "handler");
            team.await("high", Running);
            team.awaitEvent(victim, "Evicted", "No checkpoint was acknowledged");
        }
    }
}
