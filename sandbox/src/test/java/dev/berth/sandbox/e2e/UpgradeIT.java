package dev.berth.sandbox.e2e;

import static dev.berth.api.WorkloadState.Queued;
import static dev.berth.api.WorkloadState.Running;
import static dev.berth.api.WorkloadState.Succeeded;
import static dev.berth.api.WorkloadState.Suspended;
import static dev.berth.sandbox.e2e.IsolatedSandbox.SANDBOX;
import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.within;

import dev.berth.api.EnergyAccount;
import dev.berth.api.GpuNode;
import dev.berth.api.GpuStatus;
import dev.berth.api.GpuWorkload;
import dev.berth.api.GpuWorkloadStatus;
import dev.berth.api.Names;
import dev.berth.api.PodAnnotation;
import dev.berth.api.PodRequests;
import dev.berth.api.PowerPolicy;
import dev.berth.usage.UsageKey;
import io.fabric8.kubernetes.api.model.Pod;
import java.io.IOException;
import java.time.Instant;
import java.util.List;
import org.junit.jupiter.api.AfterAll;
import org.junit.jupiter.api.BeforeAll;
import org.junit.jupiter.api.MethodOrderer;
import org.junit.jupiter.api.Order;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.TestMethodOrder;

/** Starts the operator and the agents on what release 0.1.0 stored. Each test also passes alone. */
@IsolatedSuite
@TestMethodOrder(MethodOrderer.OrderAnnotation.class)
class UpgradeIT {
    private static final List<String> NODES = List.of("node-0", "node-1", "node-2");
    private static Team team;
    private static ReleasedState released;

    @BeforeAll
    static void upgrade() throws IOException {
        team = new Team(ReleasedState.NAMESPACE, SANDBOX, NODES, () -> {});
        SANDBOX.kill("operator");
        SANDBOX.kill("agent");
        try {
            // The release had none of these.
            SANDBOX.kubectl("delete", "gpunodehistories,clustergpuusages", "--all")
                    .orThrow();
            released = ReleasedState.load(team);
        } finally {
            SANDBOX.start("agent");
            SANDBOX.start("operator");
        }
        List.of("urgent-1", "urgent-2").forEach(team::awaitStepping);
    }

    @AfterAll
    static void cleanUp() {
        NODES.forEach(node -> team.edit("gpunode/" + node, "cordonedGpus: null, drainedGpus: null"));
        team.kubectl("delete", "powerpolicy/metering", "--ignore-not-found").orThrow();
        team.close();
    }

    @Test
    void thePreemptionsInProgressEndAndTheirVictimsAreQueuedWithTheirAge() {
        for (String app : List.of("urgent-1", "urgent-2")) {
            assertThat(team.awaitStepping(app)).isEqualTo(released.podName(app));
        }

        GpuWorkloadStatus victim = team.await("victim", "InsufficientVram");
        assertThat(victim.attempt()).isEqualTo(2);
        assertThat(victim.preemptions()).isOne();
        team.await("job", "InsufficientVram");
        assertThat(team.job("job")).isEqualTo(JobCounts.NONE);
        for (String app : List.of("victim", "job")) {
            assertThat(team.printed(released.podName(app), "checkpoint"))
                    .as(app)
                    .hasSize(1);
            team.eventually(() -> assertThat(team.pods(app))
                    .singleElement()
                    .extracting(UpgradeIT::age)
                    .isEqualTo(age(released.pod(app))));
        }
    }

    @Test
    void runningWorkKeepsItsPodAndItsGrantAndIsNotSignalledAgain() {
        for (String app : List.of("running", "saved", "spared")) {
            String pod = released.podName(app);
            team.eventually(() -> assertThat(team.requests(pod)).isEqualTo(PodRequests.NONE));

            assertThat(team.pods(app)).hasSize(1);
            assertThat(team.await(app, Running).podUid())
                    .isEqualTo(released.pod(app).getMetadata().getUid());
            assertThat(team.status(app).preemptions()).isZero();
            assertThat(team.printed(pod, "step")).startsWith(1).doesNotHaveDuplicates();
            assertThat(team.printed(pod, "checkpoint")).as(app).hasSize(app.equals("running") ? 0 : 1);
        }
        assertThat(team.pods("spared").getFirst().getFinalizers()).containsExactly(Names.JOB_FINALIZER);
        assertThat(gpuNode("node-0").getSpec().grants())
                .containsExactlyInAnyOrderElementsOf(
                        released.named(GpuNode.class, "node-0").getSpec().grants());
    }

    @Test
    void everyWorkloadAndMirrorIsKeptAndFinishedWorkStaysFinished() {
        assertThat(released.all(GpuWorkload.class)).hasSize(12).allSatisfy(old -> {
            GpuWorkload now = team.workload(old.getMetadata().getName());
            assertThat(now.getMetadata().getUid()).isEqualTo(old.getMetadata().getUid());
            if (!old.getMetadata().getName().equals("victim")) {
                assertThat(now.getStatus().attempt()).isEqualTo(old.getStatus().attempt());
                assertThat(now.getStatus().podUid()).isEqualTo(old.getStatus().podUid());
            }
            if (old.getStatus().energyJoules() != null) {
                assertThat(now.getStatus().energyJoules())
                        .isGreaterThanOrEqualTo(old.getStatus().energyJoules());
            }
        });
        assertThat(team.status("suspended").state()).isEqualTo(Suspended);
        assertThat(team.pods("suspended")).isEmpty();
        assertThat(team.status("finished").state()).isEqualTo(Succeeded);
        assertThat(team.status("finished").energyJoules())
                .isEqualTo(released.named(GpuWorkload.class, "finished")
                        .getStatus()
                        .energyJoules());
        assertThat(team.pods("finished")).hasSize(1);
        assertThat(team.logs(released.podName("finished"))).isEmpty();
    }

    @Test
    void cordonsAndDrainsStayAndEnergyTotalsContinue() {
        assertThat(released.all(GpuNode.class))
                .hasSize(3)
                .allSatisfy(old -> team.eventually(() -> {
                    GpuNode now = gpuNode(old.getMetadata().getName());
                    assertThat(now.getSpec().cordonedGpus())
                            .isEqualTo(old.getSpec().cordonedGpus());
                    assertThat(now.getSpec().drainedGpus())
                            .isEqualTo(old.getSpec().drainedGpus());
                    GpuStatus before = old.getStatus().gpus().getFirst();
                    GpuStatus after = now.getStatus().gpus().getFirst();
                    assertThat(after.available()).isEqualTo(before.available());

                    double usedJoules = (after.energy().counterMillijoules()
                                    - before.energy().counterMillijoules())
                            / 1000.0;
                    assertThat(usedJoules).isPositive();
                    assertThat(after.energyJoules()).isCloseTo(before.energyJoules() + usedJoules, within(0.1));
                    assertThat(joules(now.getStatus().energy()))
                            .isCloseTo(joules(old.getStatus().energy()) + usedJoules, within(0.1));
                }));

        // A policy's totals are added up once a minute, and whenever its spec changes.
        team.edit("powerpolicy/metering", "precedence: 1");
        double storedJoules = joules(released.all(GpuNode.class).stream()
                .flatMap(node -> node.getStatus().energy().stream())
                .filter(account -> ReleasedState.NAMESPACE.equals(account.namespace()))
                .toList());
        var policy = SANDBOX.client().resources(PowerPolicy.class).withName("metering");
        team.eventually(
                () -> assertThat(joules(policy.get().getStatus().namespaces())).isGreaterThan(storedJoules));
    }

    @Test
    void theReleasedEnergyIsCarriedIntoTheUsageRecordsOnce() {
        List<EnergyAccount> stored = released.all(GpuNode.class).stream()
                .flatMap(node -> node.getStatus().energy().stream())
                .toList();
        double teamJoules = joules(stored.stream()
                .filter(account -> ReleasedState.NAMESPACE.equals(account.namespace()))
                .toList());

        team.eventually(() -> assertThat(RecordedUsage.of(team).rows().entrySet().stream()
                        .filter(row -> row.getKey().workload().equals(UsageKey.EARLIER))
                        .mapToDouble(row -> row.getValue().joules())
                        .sum())
                .isPositive()
                .isGreaterThan(teamJoules - 0.1));
        assertThat(RecordedUsage.of(team).byNamespace()).containsOnlyKeys(ReleasedState.NAMESPACE);
        assertThat(RecordedUsage.ofCluster(SANDBOX).total().joules())
                .isBetween(joules(stored) - 0.1, RecordedUsage.reportedJoules(SANDBOX) + 0.1);
    }

    /** It runs last, because it ends the state that the other tests look at. */
    @Test
    @Order(Integer.MAX_VALUE)
    void theWorkThatWaitedGoesOnOnceThereIsRoom() {
        waitingWorkStartsInItsOrderAndInItsOwnPods();
        suspendedAndPreemptedWorkResumesFromItsCheckpoint();
    }

    private static void waitingWorkStartsInItsOrderAndInItsOwnPods() {
        List<String> queue = List.of("drained", "second", "last");
        queue.forEach(app -> team.await(app, "GpuUnavailable"));

        team.edit("gpunode/node-2", "drainedGpus: null");

        for (int place = 0; place < queue.size(); place++) {
            String app = queue.get(place);
            assertThat(team.awaitStepping(app)).isEqualTo(released.podName(app));
            assertThat(queue.subList(place + 1, queue.size()))
                    .allMatch(later -> team.status(later).state() == Queued);
            team.delete(app);
        }
    }

    private static void suspendedAndPreemptedWorkResumesFromItsCheckpoint() {
        team.edit("gpunode/node-0", "cordonedGpus: null");
        team.edit("gw/suspended", "suspend: false");
        team.delete("urgent-1");
        team.delete("urgent-2");

        assertThat(team.printed(team.awaitStepping("suspended"), "step"))
                .startsWith(ReleasedState.SUSPENDED_AT_STEP + 1);
        assertThat(team.status("suspended").attempt()).isEqualTo(2);
        team.awaitResumed("victim", released.podName("victim"));
        team.awaitResumed("job", released.podName("job"));
        assertThat(team.job("job")).isEqualTo(JobCounts.NONE);
    }

    private static GpuNode gpuNode(String name) {
        return SANDBOX.client().resources(GpuNode.class).withName(name).get();
    }

    private static Instant age(Pod pod) {
        return Instant.parse(pod.getMetadata().getAnnotations().get(PodAnnotation.QUEUED_AT.key()));
    }

    private static double joules(List<EnergyAccount> accounts) {
        return accounts.stream().mapToDouble(EnergyAccount::energyJoules).sum();
    }
}
