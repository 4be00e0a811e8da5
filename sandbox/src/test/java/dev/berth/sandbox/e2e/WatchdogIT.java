package dev.berth.sandbox.e2e;

import static dev.berth.api.WorkloadState.Failed;
import static dev.berth.api.WorkloadState.Running;
import static dev.berth.api.WorkloadState.Succeeded;
import static org.assertj.core.api.Assertions.assertThat;

import dev.berth.api.GpuWorkloadStatus;
import dev.berth.request.RequestKey;
import java.io.IOException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import org.junit.jupiter.api.AfterAll;
import org.junit.jupiter.api.BeforeAll;
import org.junit.jupiter.api.MethodOrderer;
import org.junit.jupiter.api.Order;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.TestMethodOrder;
import org.junit.jupiter.api.io.TempDir;
import org.junit.jupiter.api.parallel.Isolated;

/** Races against a card that fills, with the operator's default graces and the machine to themselves. */
@Isolated
@TestMethodOrder(MethodOrderer.OrderAnnotation.class)
class WatchdogIT {
    private static Sandbox sandbox;

    @BeforeAll
    static void up() {
        sandbox = Sandbox.up("--nodes=2");
    }

    @AfterAll
    static void down() {
        sandbox.close();
    }

    @Test
    @Order(1)
    void aGrowingJobIsEvictedBeforeAnyAllocationFailsAlsoIfItIgnoresBothSignals() {
        try (Team polite = team(0);
                Team deaf = team(1)) {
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
    @Order(2)
    void aJobCountsAnOverrunAsAFailureAndAnEmergencyExitAsNothing() {
        try (Team over = team(0);
                Team full = team(1)) {
            over.submit(grower().flags("--exit-on-checkpoint").checkpointing().as(Work.Kind.Job));
            full.submit(Work.of("full", "100%", 1)
                    .running("berth-sim", "--vram", "14523Mi", "--steps", "30", "--exit-on-checkpoint")
                    .checkpointing()
                    .as(Work.Kind.Job));

            over.eventually(() -> assertThat(
                            job(over, "grower", "{.status.conditions[*].reason} {.status.failed}/{.status.succeeded}"))
                    .contains("BackoffLimitExceeded")
                    .matches(".* [12]/"));
            full.eventually(() -> assertThat(job(full, "full", "{.status.failed}/{.status.succeeded}"))
                    .isEqualTo("/1"));
            assertThat(full.printed(full.await("full", Succeeded).podName(), "step"))
                    .endsWith(30);
            full.eventually(() -> assertThat(full.events()).anyMatch(event -> event.contains(" CheckpointSignalled")));
        }
    }

    @Test
    @Order(3)
    void withTheApiServerAwayAGrowingJobGetsItsCheckpointAndIsQueuedAgain(@TempDir Path folder) throws IOException {
        try (Team team = team(0)) {
            Path go = folder.resolve("go");
            String script =
                    ("sim='berth-sim --state %1$s/step --exit-on-checkpoint'; test -e %1$s/step && exec $sim --vram 1Gi --steps 100; "
                                    + "until test -e %2$s; do sleep 0.1; done; exec $sim --vram 13Gi --grow 256Mi")
                            .formatted(folder, go);
            team.submit(Work.of("whole", "100%", 1)
                    .asking(RequestKey.CHECKPOINT_SIGNAL, "SIGUSR1")
                    .running("sh", "-c", script));
            String first = team.await("whole", Running).podName();

            sandbox.kill("apiserver");
            try {
                Files.createFile(go);
                team.eventually(
                        () -> assertThat(team.printed(first, "checkpoint")).hasSize(1));
            } finally {
                sandbox.start("apiserver");
            }
            team.eventually(() ->
                    assertThat(team.kubectl("get", "--raw=/readyz").succeeded()).isTrue());

            String second = team.await(
                            "whole",
                            status -> !first.equals(status.podName())
                                    || status.state().finished())
                    .podName();
            assertThat(second).isNotEqualTo(first);
            team.eventually(() -> assertThat(team.printed(second, "step"))
                    .startsWith(team.printed(first, "checkpoint").getFirst() + 1));
            team.awaitEvent(first, "CheckpointSignalled");
        }
    }

    private static Team team(int node) {
        return new Team(sandbox, List.of("node-" + node), () -> {});
    }

    private static Work grower() {
        return Work.of("grower", "4Gi", 1).flags("--grow", "512Mi");
    }

    private static String job(Team team, String name, String fields) {
        return team.kubectl("get", "job", name, "-o", "jsonpath=" + fields).orThrow();
    }
}
