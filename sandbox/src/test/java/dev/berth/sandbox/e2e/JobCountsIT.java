package dev.berth.sandbox.e2e;

import static org.assertj.core.api.Assertions.assertThat;

import dev.berth.api.PodRequests;
import dev.berth.api.WorkloadState;
import io.fabric8.kubernetes.client.dsl.base.PatchContext;
import io.fabric8.kubernetes.client.dsl.base.PatchType;
import java.io.IOException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.List;
import java.util.Map;
import java.util.stream.Collectors;
import java.util.stream.Stream;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.io.TempDir;
import org.junit.jupiter.api.parallel.Execution;
import org.junit.jupiter.api.parallel.ExecutionMode;

/** A Job counts a preemption as nothing, and an overrun as one failure. */
@Execution(ExecutionMode.CONCURRENT)
class JobCountsIT {
    private static final String FAIL_ON_ERROR =
            "podFailurePolicy: {rules: [{action: FailJob, onExitCodes: {operator: NotIn, values: [0]}}]}";
    private static final String INDEXED =
            "{completionMode: Indexed, completions: %1$d, parallelism: %1$d, backoffLimit: 9, backoffLimitPerIndex: 0}";

    @Test
    void aPreemptionChangesNoCountWhateverTheJobsPolicies() {
        try (Team team = SharedSandbox.team(1)) {
            List<Work> saving = List.of(
                    failsAfterSaving("policy").owner(FAIL_ON_ERROR),
                    failsAfterSaving("restarts").pod("restartPolicy: OnFailure").owner("backoffLimit: 1"),
                    failsAfterSaving("indexed").owner(INDEXED.formatted(1)),
                    failsAfterSaving("plain"));
            saving.forEach(team::submit);
            String terminated =
                    team.start(Work.of("terminated", "2Gi", 1).as(Work.Kind.Job).owner(FAIL_ON_ERROR));
            Map<String, String> victims =
                    saving.stream().collect(Collectors.toMap(Work::name, job -> team.awaitStepping(job.name())));

            // A finalizer keeps the failed pods in view. Else they may be gone before the Job controller looks.
            List<String> pods = Stream.concat(victims.values().stream(), Stream.of(terminated))
                    .toList();
            patch(team, pods, "{\"metadata\":{\"finalizers\":[\"example.com/keep\"]}}");
            try {
                team.start(Work.of("urgent", "14Gi", 5));
                team.delete("urgent");

                victims.forEach(team::awaitResumed);
                team.await(
                        "terminated",
                        status -> status.state() == WorkloadState.Running && !terminated.equals(status.podName()));
                assertThat(Stream.concat(victims.keySet().stream(), Stream.of("terminated")))
                        .allSatisfy(job -> assertThat(team.job(job)).isEqualTo(JobCounts.NONE));
            } finally {
                patch(team, pods, "{\"metadata\":{\"$deleteFromPrimitiveList/finalizers\":[\"example.com/keep\"]}}");
            }
        }
    }

    @Test
    void aSparedPodWhoseJobHasAFailurePolicyGoesBackToItsJobAndIsCounted(@TempDir Path folder) throws IOException {
        try (Team team = SharedSandbox.team(1)) {
            Path finish = folder.resolve("finish");
            String script =
                    "berth-sim --vram 10Gi --state /ckpt/step --checkpoint-ms 5000 & until test -e '%s'; do sleep 0.2; done";
            String pod = team.start(Work.of("job", "10Gi", 1)
                    .as(Work.Kind.Job)
                    .checkpointing()
                    .running("sh", "-c", script.formatted(finish))
                    .owner(FAIL_ON_ERROR));
            team.submit(Work.of("high", "10Gi", 2).as(Work.Kind.Pod));
            team.eventually(() -> assertThat(team.pods("job"))
                    .as("the pod and its replacement")
                    .hasSize(2));

            team.delete("high");

            team.eventually(() -> assertThat(team.pods("job"))
                    .extracting(each -> each.getMetadata().getName())
                    .containsExactly(pod));
            team.eventually(() -> assertThat(team.requests(pod)).isEqualTo(PodRequests.NONE));
            Files.createFile(finish);
            team.eventually(() -> assertThat(team.job("job")).isEqualTo(new JobCounts(1, 0, "Complete")));
            assertThat(team.pod(pod).getStatus().getPhase()).isEqualTo("Succeeded");
        }
    }

    @Test
    void anOverrunCountsOnceAgainstEachKindOfLimit(@TempDir Path folder) {
        try (Team team = SharedSandbox.team(1)) {
            team.submit(overrunsIf("true", "once", folder));
            team.submit(overrunsIf("mkdir /ckpt/ran", "retried", folder).owner("backoffLimit: 1"));
            team.submit(overrunsIf("test $JOB_COMPLETION_INDEX = 0", "indexed", folder)
                    .owner(INDEXED.formatted(2)));

            team.eventually(
                    () -> assertThat(Stream.of("once", "retried", "indexed").map(team::job))
                            .containsExactly(
                                    new JobCounts(0, 1, "Failed"),
                                    new JobCounts(1, 1, "Complete"),
                                    new JobCounts(1, 1, "Failed")));

            assertThat(team.kubectl("get", "job/indexed", "-o", "jsonpath={.status.failedIndexes}")
                            .orThrow())
                    .isEqualTo("0");
            assertThat(folder.resolve("once")).content().as("starts").hasLineCount(1);
            assertThat(folder.resolve("retried")).content().as("starts").hasLineCount(2);
            assertThat(folder.resolve("indexed")).content().as("starts").hasLineCount(2);
        }
    }

    private static void patch(Team team, List<String> pods, String patch) {
        pods.forEach(pod -> team.sandbox()
                .client()
                .pods()
                .inNamespace(team.name())
                .withName(pod)
                .patch(PatchContext.of(PatchType.STRATEGIC_MERGE), patch));
    }

    private static Work failsAfterSaving(String name) {
        return Work.of(name, "2Gi", 1)
                .as(Work.Kind.Job)
                .checkpointing()
                .running("sh", "-c", "berth-sim --vram 2Gi --state /ckpt/step --exit-on-checkpoint; exit 75");
    }

    /** Each pod adds a line to the file of the Job's name. It then takes twice its grant, or succeeds at once. */
    private static Work overrunsIf(String condition, String name, Path folder) {
        String script =
                "echo $HOSTNAME >>'%s'; if %s; then exec berth-sim --vram 2Gi --state /ckpt/step --exit-on-checkpoint; fi";
        return Work.of(name, "1Gi", 1)
                .as(Work.Kind.Job)
                .checkpointing()
                .running("sh", "-c", script.formatted(folder.resolve(name), condition));
    }
}
