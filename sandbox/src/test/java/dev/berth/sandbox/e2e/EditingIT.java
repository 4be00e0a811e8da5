package dev.berth.sandbox.e2e;

import static dev.berth.api.WorkloadState.Running;
import static dev.berth.api.WorkloadState.Succeeded;
import static org.assertj.core.api.Assertions.assertThat;

import dev.berth.api.GpuWorkloadStatus;
import dev.berth.api.PodRequests;
import io.fabric8.kubernetes.api.model.Pod;
import io.fabric8.kubernetes.client.informers.ResourceEventHandler;
import java.nio.file.Path;
import java.util.List;
import java.util.function.Consumer;
import java.util.stream.IntStream;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.io.TempDir;
import org.junit.jupiter.api.parallel.Execution;
import org.junit.jupiter.api.parallel.ExecutionMode;

/** People and their tools edit and delete objects while the work runs. */
@Execution(ExecutionMode.CONCURRENT)
class EditingIT {
    @Test
    void anEditOfPriorityOrPreemptibleAppliesAtOnce() {
        try (Team team = SharedSandbox.team(1)) {
            team.submit(Work.of("raised", "7Gi", 1));
            String guarded = team.start(Work.of("guarded", "7Gi", 2));
            String raised = team.awaitStepping("raised");

            team.edit("gw/raised", "priority: 900");
            team.edit("gw/guarded", "preemptible: false");
            team.submit(Work.of("middle", "7Gi", 5));

            team.await("middle", "InsufficientVram");
            assertThat(team.await("raised", status -> status.priority() == 900).podName())
                    .isEqualTo(raised);
            assertThat(team.await("guarded", Running).podName()).isEqualTo(guarded);

            team.edit("gw/guarded", "preemptible: true");
            team.await("middle", Running);
            assertThat(team.await("guarded", "InsufficientVram").preemptions()).isOne();

            team.edit("gw/guarded", "priority: 6");
            team.await("guarded", Running);
            assertThat(team.await("middle", "InsufficientVram").preemptions()).isOne();
            assertThat(team.status("raised").podName()).isEqualTo(raised);
        }
    }

    @Test
    void workWhosePodIsDeletedTheMomentItSucceedsDoesNotRunAgain() {
        try (Team team = SharedSandbox.team(1)) {
            var pods = team.sandbox().client().pods().inNamespace(team.name());
            List<String> names =
                    IntStream.range(0, 6).mapToObj(i -> "work-" + i).toList();
            try (var _ = pods.withField("status.phase", "Succeeded")
                    .inform(deleting(pod -> pods.resource(pod).delete()))) {
                for (String name : names) {
                    Work work = Work.of(name, "1Gi", 1).flags("--steps", "10");
                    team.submit(names.indexOf(name) % 2 == 0 ? work : work.checkpointing());
                }

                for (String name : names) {
                    assertThat(team.await(name, status -> status.state() == Succeeded || status.attempt() > 1)
                                    .attempt())
                            .as(name)
                            .isOne();
                }
                team.eventually(() -> assertThat(pods.list().getItems()).isEmpty());
            }
            team.afterScheduling(() -> assertThat(pods.list().getItems()).isEmpty());
        }
    }

    @Test
    void noSecondCopyRunsWhenAWorkloadIsDeletedOrLosesItsPod(@TempDir Path folder) {
        try (Team team = SharedSandbox.team(1)) {
            List<String> names = List.of("foreground", "orphaned", "disowned");
            // A copy that starts while another runs cannot take the lock, and says so.
            String script =
                    "echo $HOSTNAME >>'%1$s'; exec 9>>'%1$s'; flock -n 9 || echo twice >&9; exec berth-sim --vram 1Gi";
            names.forEach(name ->
                    team.submit(Work.of(name, "1Gi", 1).running("sh", "-c", script.formatted(folder.resolve(name)))));
            List<String> pods = names.stream().map(team::awaitStepping).toList();

            team.kubectl("patch", "pod", pods.get(2), "--type=merge", "-p", "{\"metadata\":{\"ownerReferences\":null}}")
                    .orThrow();
            team.kubectl("delete", "gw/foreground", "--cascade=foreground", "--timeout=90s")
                    .orThrow();
            team.kubectl("delete", "gw/orphaned", "--cascade=orphan", "--timeout=90s")
                    .orThrow();

            assertThat(team.await(pods.get(1), Running).podName())
                    .as("the orphan's mirror")
                    .isEqualTo(pods.get(1));
            team.afterScheduling(
                    () -> assertThat(folder.resolve("disowned")).content().doesNotContain("twice"));
            assertThat(team.pods("foreground")).isEmpty();
            assertThat(folder.resolve("foreground")).hasContent(pods.get(0));
            assertThat(folder.resolve("orphaned")).hasContent(pods.get(1));
        }
    }

    @Test
    void aWorkloadThatIsSuspendedAndResumedManyTimesEndsUpRunningInOnePod() {
        try (Team team = SharedSandbox.team(1)) {
            team.start(Work.of("work", "10Gi", 1).checkpointing().flags("--exit-on-checkpoint"));

            IntStream.range(0, 12).forEach(i -> team.edit("gw/work", "suspend: " + (i % 2 == 0)));

            long generation = team.workload("work").getMetadata().getGeneration();
            team.eventually(() -> {
                GpuWorkloadStatus status = team.status("work");
                assertThat(status.observedGeneration()).isEqualTo(generation);
                assertThat(status.state()).isEqualTo(Running);
                assertThat(team.pods("work")).singleElement().satisfies(pod -> {
                    assertThat(PodRequests.read(pod.getMetadata().getAnnotations()))
                            .isEqualTo(PodRequests.NONE);
                    assertThat(team.printed(pod.getMetadata().getName(), "step"))
                            .hasSizeGreaterThan(10);
                });
            });
        }
    }

    @Test
    void aDeletedNamespaceGoesAndLeavesNoGrant() {
        try (Team team = SharedSandbox.team(1)) {
            team.submit(Work.of("bare", "1Gi", 1).as(Work.Kind.Pod));
            team.start(Work.of("running", "10Gi", 1).checkpointing());
            team.submit(Work.of("waiting", "10Gi", 1));
            team.await("waiting", "InsufficientVram");

            team.kubectl("delete", "namespace", team.name(), "--timeout=90s").orThrow();

            team.eventually(
                    () -> assertThat(team.gpuNode().getStatus().grants()).isEmpty());
        }
    }

    private static ResourceEventHandler<Pod> deleting(Consumer<Pod> delete) {
        return new ResourceEventHandler<>() {
            @Override
            public void onAdd(Pod pod) {
                delete.accept(pod);
            }

            @Override
            public void onUpdate(Pod before, Pod after) {}

            @Override
            public void onDelete(Pod pod, boolean finalStateUnknown) {}
        };
    }
}
