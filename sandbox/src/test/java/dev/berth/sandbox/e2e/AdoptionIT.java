package dev.berth.sandbox.e2e;

import static org.assertj.core.api.Assertions.assertThat;

import dev.berth.api.WorkloadState;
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
    private static final String POD =
            "{apiVersion: v1, kind: Pod, metadata: {name: %s, annotations: {%s}}, spec: {nodeSelector: {team: %s}, containers: [{name: main, image: x, resources: {limits: {%s}}}]}}";

    @Test
    void otherSchedulersManifestsRunUnchangedInALabelledNamespace() {
        try (Team team = Commons.team(1)) {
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
}
