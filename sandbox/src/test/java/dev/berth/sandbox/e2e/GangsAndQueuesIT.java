package dev.berth.sandbox.e2e;

import static java.util.Objects.requireNonNullElse;
import static org.assertj.core.api.Assertions.assertThat;

import dev.berth.api.Conditions;
import dev.berth.api.GpuQueue;
import dev.berth.api.GpuQueueStatus;
import dev.berth.api.WorkloadState;
import dev.berth.request.RequestKey;
import io.fabric8.kubernetes.api.model.Condition;
import java.nio.file.Path;
import java.util.List;
import java.util.Map;
import java.util.stream.Stream;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.io.TempDir;

@IsolatedSuite
class GangsAndQueuesIT {
    private static final Sandbox SANDBOX = IsolatedSandbox.SANDBOX;

    @Test
    void twoGangsTakeTurnsAndOneThatIsPreemptedResumesWholeAtNoCost(@TempDir Path folder) {
        try (Team team = new Team(SANDBOX, List.of("node-0", "node-1", "node-2"), () -> {})) {
            team.submit(gang("first", folder));
            team.submit(gang("second", folder));
            team.eventually(() -> assertThat(Stream.of("first", "second")
                            .map(app -> running(team, app).size()))
                    .containsExactlyInAnyOrder(3, 0));
            String runs = running(team, "first").isEmpty() ? "second" : "first";
            String waits = runs.equals("first") ? "second" : "first";
            team.await(waits, "InsufficientVram");
            team.delete(waits);
            List<String> victims = awaitStepping(team, runs, List.of());

            team.start(Work.of("urgent", "8Gi", 5));
            assertThat(running(team, runs)).isEmpty();
            team.delete("urgent");

            List<String> resumed = awaitStepping(team, runs, victims);
            assertThat(resumed.stream().map(pod -> team.printed(pod, "step").getFirst()))
                    .containsExactlyInAnyOrderElementsOf(victims.stream()
                            .map(pod -> team.printed(pod, "checkpoint").getLast() + 1)
                            .toList());
            assertThat(team.job(runs)).isEqualTo(JobCounts.NONE);

            // Evicting one rank makes all of them save.
            assertThat(team.evict(resumed.getFirst(), "").output()).contains("saving a checkpoint");
            awaitStepping(team, runs, resumed);
            assertThat(resumed)
                    .allSatisfy(
                            pod -> assertThat(team.printed(pod, "checkpoint")).hasSize(1));
            assertThat(team.job(runs)).isEqualTo(JobCounts.NONE);
        }
    }

    @Test
    void idleGpusAreLentAndTakenBackByCheckpointAndDeletingAQueueEvictsNobody() {
        List<String> nodes = List.of("node-0", "node-1", "node-2");
        try (Team owner = new Team("vision", SANDBOX, List.of(), () -> {});
                Team sweep = new Team("sweep", SANDBOX, nodes, () -> {})) {
            SANDBOX.apply(queue("vision", "namespaces: [vision], guarantee: 1") + queue("sweep", "namespaces: [sweep]"))
                    .orThrow();
            Stream.of("a", "b", "c")
                    .forEach(name -> sweep.submit(Work.of(name, "14Gi", 9).checkpointing()));
            List<String> borrowers =
                    Stream.of("a", "b", "c").map(sweep::awaitStepping).toList();

            owner.create(Work.of("claim", "14Gi", 0).manifest(sweep.name()));
            assertThat(owner.await("claim", WorkloadState.Running).queue()).isEqualTo("vision");
            assertThat(borrowers.stream()
                            .filter(pod -> !sweep.printed(pod, "checkpoint").isEmpty()))
                    .hasSize(1);
            sweep.eventually(() -> assertThat(status("sweep"))
                    .extracting(
                            GpuQueueStatus::waiting,
                            status -> Math.round(status.usedGpus()),
                            status -> Math.round(status.fairShareGpus()))
                    .containsExactly(1, 2L, 2L));

            SANDBOX.kubectl("delete", "gpuqueue", "sweep").orThrow();
            SANDBOX.apply(queue("vision", "namespaces: [vision], guarantee: 4")).orThrow();
            owner.create(Work.of("more", "14Gi", 0).manifest(sweep.name()));
            owner.await("more", "InsufficientVram");
            assertThat(borrowers.stream()
                            .filter(pod -> !sweep.printed(pod, "checkpoint").isEmpty()))
                    .hasSize(1);
            owner.eventually(() -> assertThat(Conditions.find(status("vision").conditions(), "GuaranteeCovered")
                            .map(Condition::getReason))
                    .contains("GuaranteesExceedCluster"));
            Stream.of("claim", "more").forEach(owner::delete);
        } finally {
            SANDBOX.kubectl("delete", "gpuqueues", "--all");
        }
    }

    @Test
    void aWrongQueueIsRefusedWithTheCause() {
        try {
            SANDBOX.kubectl("apply", "--filename=../deploy/examples/queues.yaml")
                    .orThrow();
            SANDBOX.apply(queue("top", "weight: 2") + queue("leaf", "parent: top, namespaces: [one]"))
                    .orThrow();

            Map.of(
                            queue("top", "parent: leaf"), "cycle",
                            queue("lost", "parent: nowhere"), "\"nowhere\"",
                            queue("twice", "namespaces: [one]"), "GpuQueue leaf",
                            queue("minus", "guarantee: -1"), "spec.guarantee",
                            queue("slow", "minRuntime: 5"), "spec.minRuntime")
                    .forEach((manifest, cause) -> assertThat(
                                    SANDBOX.apply(manifest).output())
                            .contains(cause)
                            .doesNotContain("created", "configured"));
        } finally {
            SANDBOX.kubectl("delete", "gpuqueues", "--all");
        }
    }

    /** Each rank fills a node. It exits with an error after its checkpoint, which would fail the Job if that were counted. */
    private static Work gang(String name, Path folder) {
        return Work.of(name, "10Gi", 1)
                .as(Work.Kind.Job)
                .asking(RequestKey.CHECKPOINT_SIGNAL, "SIGUSR1")
                .annotated("berth.dev/gang-size", "3")
                .owner("{completionMode: Indexed, completions: 3, parallelism: 3}")
                .running(
                        "sh",
                        "-c",
                        "berth-sim --vram 10Gi --state '%s'/%s$JOB_COMPLETION_INDEX --exit-on-checkpoint; exit 75"
                                .formatted(folder.toAbsolutePath(), name));
    }

    private static List<String> awaitStepping(Team team, String app, List<String> earlier) {
        team.eventually(() -> assertThat(running(team, app))
                .hasSize(3)
                .allSatisfy(pod -> assertThat(earlier).doesNotContain(pod))
                .allSatisfy(pod -> assertThat(team.printed(pod, "step")).isNotEmpty()));
        return running(team, app);
    }

    private static List<String> running(Team team, String app) {
        return team.pods(app).stream()
                .filter(pod -> pod.getStatus().getPhase().equals("Running") && !pod.isMarkedForDeletion())
                .map(pod -> pod.getMetadata().getName())
                .toList();
    }

    private static GpuQueueStatus status(String queue) {
        return requireNonNullElse(
                SANDBOX.client().resources(GpuQueue.class).withName(queue).get().getStatus(), GpuQueueStatus.NONE);
    }

    private static String queue(String name, String spec) {
        return "---\napiVersion: berth.dev/v1\nkind: GpuQueue\nmetadata: {name: %s}\nspec: {%s}\n"
                .formatted(name, spec);
    }
}
