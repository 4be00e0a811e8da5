package dev.berth.sandbox.e2e;

import static org.assertj.core.api.Assertions.assertThat;

import dev.berth.api.WorkloadState;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.parallel.Execution;
import org.junit.jupiter.api.parallel.ExecutionMode;

/** The sandbox runs no peer's controller, so the tests create the pods that it would. */
@Execution(ExecutionMode.CONCURRENT)
class GangSourcesIT {
    private static final String JOB_SET_CRD = """
            apiVersion: apiextensions.k8s.io/v1
            kind: CustomResourceDefinition
            metadata:
              name: jobsets.jobset.x-k8s.io
            spec:
              group: jobset.x-k8s.io
              scope: Namespaced
              names: {kind: JobSet, plural: jobsets}
              versions:
                - {name: v1alpha2, served: true, storage: true, schema: {openAPIV3Schema: {type: object, x-kubernetes-preserve-unknown-fields: true}}}
            """;
    private static final String JOB_SET = """
            apiVersion: jobset.x-k8s.io/v1alpha2
            kind: JobSet
            metadata: {name: train, namespace: %s}
            spec:
              replicatedJobs:
                - {name: launcher, template: {spec: {template: {}}}}
                - {name: node, template: {spec: {parallelism: 2, template: {metadata: {annotations: {berth.dev/vram: 2Gi}}}}}}
            """;
    private static final String MEMBER = """
            apiVersion: v1
            kind: Pod
            metadata:
              name: %s
              labels: {app: %1$s, jobset.sigs.k8s.io/jobset-name: train, jobset.sigs.k8s.io/replicatedjob-name: node}
              annotations: {berth.dev/vram: 2Gi}
            spec: {nodeSelector: {team: %s}, containers: [{name: main, image: x}]}
            """;
    private static final String KAI_JOB = """
            apiVersion: batch/v1
            kind: Job
            metadata: {name: kai, annotations: {kai.scheduler/batch-min-member: "2"}}
            spec:
              parallelism: 2
              template:
                metadata: {labels: {app: kai}, annotations: {gpu-memory: "10000"}}
                spec: {schedulerName: kai-scheduler, restartPolicy: Never, nodeSelector: {team: %s}, containers: [{name: main, image: x}]}
            """;

    @Test
    void aJobSetsPodWaitsForTheOtherGpuPodButNotForTheLauncher() {
        try (Team team = SharedSandbox.team(1)) {
            team.sandbox().apply(JOB_SET_CRD).orThrow();
            team.eventually(() -> assertThat(
                            team.sandbox().apply(JOB_SET.formatted(team.name())).output())
                    .contains("created"));

            team.create(MEMBER.formatted("first", team.name()));
            team.await("first", WorkloadState.Queued);
            team.afterScheduling(() ->
                    assertThat(team.pod("first").getSpec().getSchedulingGates()).isNotEmpty());

            team.create(MEMBER.formatted("second", team.name()));
            team.await("first", WorkloadState.Running);
            team.await("second", WorkloadState.Running);
        }
    }

    @Test
    void anAdoptedGangThatOnlyHalfFitsStartsNoPod() {
        try (Team team = SharedSandbox.team(1)) {
            team.kubectl("label", "namespace", team.name(), "berth.dev/adopt=true")
                    .orThrow();
            team.create(KAI_JOB.formatted(team.name()));

            team.eventually(() -> assertThat(team.pods("kai")).hasSize(2));
            team.afterScheduling(() -> assertThat(team.pods("kai")).allSatisfy(pod -> {
                assertThat(pod.getMetadata().getAnnotations()).containsEntry("berth.dev/gang-size", "2");
                assertThat(pod.getSpec().getSchedulingGates()).isNotEmpty();
            }));
        }
    }
}
