package dev.berth.sandbox.e2e;

import static dev.berth.api.WorkloadState.Failed;
import static dev.berth.api.WorkloadState.Running;
import static dev.berth.api.WorkloadState.Succeeded;
import static org.assertj.core.api.Assertions.assertThat;

import dev.berth.api.GpuWorkloadStatus;
import dev.berth.request.RequestKey;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import org.junit.jupiter.api.Test;

/** Races against a GPU that fills, with the operator's default graces and the machine to themselves. */
@IsolatedSuite
class WatchdogIT {
    @Test
    void aGrowingJobIsEvictedBeforeAnyAllocationFailsAlsoIfItIgnoresBothSignals() {
        try (Team polite = IsolatedSandbox.team(0);
                Team deaf = IsolatedSandbox.team(1)) {
            Map<Team, String> neighbours = new HashMap<>();
            for (Team team : List.of(polite, deaf)) {
                neighbours.put(
                        team,
                        team.start(Work.of("neighbour", "6Gi", 1)
                                .flags("--exit-on-checkpoint")
                                .checkpointing()));
            }
            deaf.submit(
                    grower().running("sh", "-c", "trap '' USR1; exec berth-sim --vram 4Gi --grow 512Mi --ignore-term")
                            .asking(RequestKey.CHECKPOINT_SIGNAL, "SIGUSR1"));
            polite.submit(grower().checkpointing());

            neighbours.forEach((team, neighbour) -> {
                GpuWorkloadStatus status = team.await("grower", Failed);
                assertThat(status.reason()).isEqualTo("VramOverrun");
                assertThat(status.message()).contains("peak was", "grant of 4096 MiB", "vram: ");
                team.eventually(() -> assertThat(team.pods("grower")).isEmpty());
                team.awaitEvent(status.podName(), "VramOverrun");
                assertThat(team.await("neighbour", Running).podName()).isEqualTo(neighbour);
                assertThat(team.printed(neighbour, "checkpoint")).isEmpty();
            });
            assertThat(polite.printed(polite.status("grower").podName(), "checkpoint"))
                    .hasSize(1);
        }
    }

    @Test
    void aJobCountsAnOverrunAsAFailureAndAnEmergencyExitAsNothing() {
        try (Team over = IsolatedSandbox.team(0);
                Team full = IsolatedSandbox.team(1)) {
            over.submit(grower().flags("--exit-on-checkpoint").checkpointing().as(Work.Kind.Job));
            full.submit(Work.of("full", "100%", 1)
                    .checkpointing()
                    .running("sh", "-c", CriticalGpu.script("--steps 60 --state /ckpt/step --exit-on-checkpoint"))
                    .as(Work.Kind.Job));

            over.eventually(() -> assertThat(over.job("grower")).isEqualTo(new JobCounts(0, 1, "Failed")));
            over.awaitEvent("grower", "VramOverrun", "vram: ");
            full.eventually(() -> assertThat(full.job("full")).isEqualTo(new JobCounts(1, 0, "Complete")));
            assertThat(full.printed(full.await("full", Succeeded).podName(), "step"))
                    .endsWith(60);
            full.eventually(() -> assertThat(full.events()).anyMatch(event -> event.contains(" CheckpointSignalled")));
        }
    }

    private static Work grower() {
        return Work.of("grower", "4Gi", 1).asking(RequestKey.ENFORCE, "false").flags("--grow", "512Mi");
    }
}
