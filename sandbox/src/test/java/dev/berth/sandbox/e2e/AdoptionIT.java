package dev.berth.sandbox.e2e;

import static org.assertj.core.api.Assertions.assertThat;

import dev.berth.api.PodAnnotation;
import dev.berth.api.WorkloadState;
import dev.berth.sandbox.process.CommandResult;
import io.fabric8.kubernetes.api.model.Pod;
import java.util.stream.Stream;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.parallel.Execution;
import org.junit.jupiter.api.parallel.ExecutionMode;

@Execution(ExecutionMode.CONCURRENT)
class AdoptionIT {
    private static final String HAMI = """
            apiVersion: apps/v1
            kind: Deployment
            metadata: {name: hami}
            spec:
              selector: {matchLabels: {app: hami}}
              template:
                metadata: {labels: {app: hami}}
                spec:
                  schedulerName: hami-scheduler
                  nodeSelector: {team: %s}
                  containers:
                    - name: main
                      image: x
                      command: [berth-sim, --vram, 8000Mi]
                      resources: {limits: {nvidia.com/gpu: 1, nvidia.com/gpumem: 8000, nvidia.com/gpucores: 30}}
            """;
    private static final String PAIR = """
            apiVersion: v1
            kind: Pod
            metadata:
              name: pair
              annotations: {berth.dev/checkpoint-signal: USR1, berth.dev/checkpoint-grace: 1s}
            spec:
              schedulerName: hami-scheduler
              terminationGracePeriodSeconds: 1
              tolerations: [{key: own, operator: Exists}]
              affinity:
                nodeAffinity:
                  requiredDuringSchedulingIgnoredDuringExecution:
                    nodeSelectorTerms: [{matchExpressions: [{key: team, operator: In, values: [%s]}]}]
              containers:
                - name: a
                  image: x
                  command: [sh, -c, 'echo a $BERTH_SIM_DEVICES $BERTH_VRAM_MIB; exec sleep 600']
                  env: [{name: OWN, value: x}, {name: NVIDIA_VISIBLE_DEVICES, value: all}]
                  resources: {limits: {nvidia.com/gpu: 1, nvidia.com/gpumem: 2000}}
                - name: b
                  image: x
                  command: [sh, -c, 'echo b $BERTH_SIM_DEVICES $BERTH_VRAM_MIB; exec sleep 600']
                  resources: {limits: {nvidia.com/gpu: 1, nvidia.com/gpumem: 3000}}
            """;
    private static final String POD =
            "{apiVersion: v1, kind: Pod, metadata: {name: %s, annotations: {%s}}, spec: {nodeSelector: {team: %s}, containers: [{name: main, image: x, resources: {limits: {%s}}}]}}";

    @Test
    void otherSchedulersManifestsRunUnchangedInALabelledNamespace() {
        try (Team team = SharedSandbox.team(1)) {
            team.create(POD.formatted("before", "", team.name(), "nvidia.com/gpu: 1"));
            assertThat(team.sandbox()
                            .client()
                            .pods()
                            .inNamespace(team.name())
                            .withName("before")
                            .get()
                            .getSpec()
                            .getSchedulingGates())
                    .isEmpty();
            team.kubectl("label", "namespace", team.name(), "berth.dev/adopt=true")
                    .orThrow();

            String said = team.sandbox()
                    .apply(HAMI.formatted(team.name()), "-n", team.name())
                    .orThrow();
            team.create(POD.formatted("kai", "gpu-fraction: '0.25'", team.name(), ""));
            team.create(POD.formatted(
                    "volcano", "", team.name(), "volcano.sh/vgpu-number: 1, volcano.sh/vgpu-memory: 2000"));

            assertThat(said).contains("Warning", "nvidia.com/gpucores", "hami-scheduler");
            team.awaitStepping("hami");
            assertThat(Stream.of("hami", "kai", "volcano")
                            .map(app -> team.await(app, WorkloadState.Running).vram()))
                    .containsExactly("8000Mi", "25%", "2000Mi");
            team.create(POD.formatted("plugin", "", team.name(), "nvidia.com/gpu: 1"));
            assertThat(team.await("plugin", "InsufficientVram").vram()).isEqualTo("whole");
        }
    }

    @Test
    void aLimitRangeAndAResourceQuotaStillHold() {
        try (Team team = adopting()) {
            team.create(
                    "{apiVersion: v1, kind: LimitRange, metadata: {name: bounds}, spec: {limits: [{type: Container, max: {nvidia.com/gpu: 2}, default: {nvidia.com/gpu: 0}}]}}");
            team.create(
                    "{apiVersion: v1, kind: ResourceQuota, metadata: {name: gpus}, spec: {hard: {requests.nvidia.com/gpu: 1}}}");
            String three = "---\n" + POD.formatted("three", "", team.name(), "nvidia.com/gpu: 3");
            String share = "nvidia.com/gpu: 1, nvidia.com/gpumem: 1000";
            team.eventually(() ->
                    assertThat(apply(team, three, "--dry-run=server").output()).contains("LimitRange bounds"));
            team.eventually(() -> assertThat(
                            apply(team, "---\n" + POD.formatted("first", "", team.name(), share), "--dry-run=server")
                                    .output())
                    .contains("ResourceQuota gpus", "created"));

            team.create(POD.formatted("first", "", team.name(), share));
            team.create(POD.formatted("second", "", team.name(), share));
            team.await("first", WorkloadState.Running);
            team.await("second", "QuotaExceeded");

            team.edit("resourcequota/gpus", "hard: {requests.nvidia.com/gpu: 2}");
            team.await("second", WorkloadState.Running);
        }
    }

    @Test
    void aLimitRangesDefaultIsAdoptedButIsNoPartOfARequestToBerth() {
        try (Team team = adopting()) {
            team.create(
                    "{apiVersion: v1, kind: LimitRange, metadata: {name: two}, spec: {limits: [{type: Container, default: {nvidia.com/gpu: 2}}]}}");
            String[] flags = {"--dry-run=server", "-o=jsonpath=gpus={.metadata.annotations.berth\\.dev/gpus};"};
            String plain = "---\n" + POD.formatted("p", "", team.name(), "cpu: 1");
            String annotated = "---\n" + POD.formatted("p", "berth.dev/vram: 1Gi", team.name(), "cpu: 1");

            team.eventually(() -> assertThat(apply(team, plain, flags).output()).contains("gpus=2;"));
            assertThat(apply(team, annotated, flags).orThrow()).contains("gpus=;");
        }
    }

    @Test
    void eachContainerKeepsItsShareThroughASecondApplyAndARestore() {
        try (Team team = adopting()) {
            String manifest = PAIR.formatted(team.name());
            apply(team, manifest).orThrow();
            team.await("pair", WorkloadState.Running);
            team.eventually(() -> assertThat(team.logs("pair")).contains("a 0 2000", "b 0 3000"));

            apply(team, manifest).orThrow();
            apply(team, manifest, "--server-side", "--force-conflicts").orThrow();
            assertThat(apply(team, manifest.replace("3000", "4000")).exitCode()).isNotZero();

            Pod backup = team.pod("pair");
            team.kubectl("delete", "pod", "pair", "--now").orThrow();
            backup.getMetadata().setResourceVersion(null);
            team.sandbox().client().resource(backup).create();

            team.eventually(
                    () -> assertThat(team.pod("pair").getStatus().getPhase()).isEqualTo("Running"));
            assertThat(team.pod("pair").getMetadata().getAnnotations())
                    .containsEntry("berth.dev/granted-mib.1", "3000")
                    .extractingByKey(PodAnnotation.GRANT_ID.key())
                    .isNotNull()
                    .isNotEqualTo(backup.getMetadata().getAnnotations().get(PodAnnotation.GRANT_ID.key()));
        }
    }

    private static Team adopting() {
        Team team = SharedSandbox.team(1);
        team.kubectl("label", "namespace", team.name(), "berth.dev/adopt=true").orThrow();
        return team;
    }

    private static CommandResult apply(Team team, String manifest, String... flags) {
        return team.sandbox()
                .apply(
                        manifest,
                        Stream.concat(Stream.of("-n", team.name()), Stream.of(flags))
                                .toArray(String[]::new));
    }
}
