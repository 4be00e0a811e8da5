package dev.berth.sandbox.e2e;

import static dev.berth.api.GpuNodeStatus.CPU_SCHEDULER;
import static org.assertj.core.api.Assertions.assertThat;

import dev.berth.agent.host.PodCgroups;
import dev.berth.api.Conditions;
import java.io.IOException;
import java.nio.file.Files;
import java.nio.file.Path;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.parallel.Execution;
import org.junit.jupiter.api.parallel.ExecutionMode;

/** The sandbox's nodes have cgroups of plain files, and no sched_ext. */
@Execution(ExecutionMode.CONCURRENT)
class CpuSchedulingIT {
    @Test
    void schedExtFallsBackToWeightsWhichAreRestoredAfterACrash() throws IOException {
        try (Team team = SharedSandbox.team(1)) {
            team.start(Work.of("loader", "1Gi", 1000).flags("--phases", "DataLoading:1h"));
            Path sys = team.sandbox().dir().node(team.node()).sys();
            Path weight = new PodCgroups(sys)
                    .folders()
                    .get(team.status("loader").podUid())
                    .resolve("cpu.weight");
            long found = Long.parseLong(Files.readString(weight).strip());

            team.sandbox().apply("""
                    apiVersion: berth.dev/v1
                    kind: PowerPolicy
                    metadata: {name: %1$s}
                    spec: {nodeSelector: {matchLabels: {team: %1$s}}, cpuScheduler: SchedExt}
                    """.formatted(team.name())).orThrow();
            team.eventually(() -> assertThat(weight).hasContent(String.valueOf(100 * found)));
            team.eventually(() -> assertThat(
                            Conditions.find(team.gpuNode().getStatus().conditions(), CPU_SCHEDULER))
                    .hasValueSatisfying(condition -> {
                        assertThat(condition.getStatus() + " " + condition.getReason())
                                .isEqualTo("False NoSchedExt");
                        assertThat(condition.getMessage()).endsWith("Weights is used instead.");
                    }));

            team.sandbox().kill("agent", "--node", team.node());
            team.kubectl("delete", "powerpolicy", team.name()).orThrow();
            team.eventually(
                    () -> assertThat(team.gpuNode().getSpec().policyName()).isNull());
            assertThat(weight).as("after kill -9").hasContent(String.valueOf(100 * found));
            team.sandbox().start("agent", "--node", team.node());
            team.eventually(() -> assertThat(weight).hasContent(String.valueOf(found)));
            team.eventually(
                    () -> assertThat(Conditions.find(team.gpuNode().getStatus().conditions(), CPU_SCHEDULER))
                            .isEmpty());
        }
    }
}
