package dev.berth.sandbox.e2e;

import static dev.berth.api.WorkloadState.Admitted;
import static dev.berth.api.WorkloadState.Failed;
import static dev.berth.api.WorkloadState.Queued;
import static dev.berth.api.WorkloadState.Rejected;
import static dev.berth.api.WorkloadState.Running;
import static org.assertj.core.api.Assertions.assertThat;

import dev.berth.api.Conditions;
import dev.berth.api.GpuNode;
import dev.berth.api.GpuNodeStatus;
import dev.berth.api.GpuWorkloadStatus;
import dev.berth.api.Grant;
import dev.berth.api.WorkloadState;
import java.util.function.Consumer;
import java.util.stream.Stream;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.parallel.Execution;
import org.junit.jupiter.api.parallel.ExecutionMode;

@Execution(ExecutionMode.CONCURRENT)
class SharingIT {
    private static final String REFUSE_UPDATES = """
            apiVersion: admissionregistration.k8s.io/v1
            kind: ValidatingAdmissionPolicy
            metadata: {name: %1$s}
            spec:
              matchConstraints:
                namespaceSelector: {matchLabels: {kubernetes.io/metadata.name: %1$s}}
                resourceRules: [{apiGroups: [''], apiVersions: [v1], operations: [UPDATE], resources: [pods]}]
              validations: [{expression: "!(object.metadata.name in ['probe', 'refused'])", message: not today}]
            ---
            apiVersion: admissionregistration.k8s.io/v1
            kind: ValidatingAdmissionPolicyBinding
            metadata: {name: %1$s}
            spec: {policyName: %1$s, validationActions: [Deny]}
            """;

    @Test
    void threeWaitersStartWhenOneJobEndsAndItsMemoryIsFreedOnce() {
        try (Team team = SharedSandbox.team(1)) {
            team.start(Work.of("large", "14Gi", 0).as(Work.Kind.Pod));
            Stream.of("a", "b", "c", "d").forEach(name -> team.submit(Work.of(name, "4Gi", -3)));
            team.await("d", "InsufficientVram");

            // The operator sees this pod end twice: as it fails, and as it is deleted.
            team.kubectl("delete", "pod", "large", "--wait=false").orThrow();

            Stream.of("a", "b", "c").forEach(team::awaitStepping);
            team.afterScheduling(() -> assertThat(team.status("d").state()).isEqualTo(Queued));
            assertThat(team.gpuNode().getStatus().gpus().getFirst().grantedMiB())
                    .isEqualTo(12 * 1024);
            assertThat(team.await("large", Failed).gpus())
                    .as("the mirror outlives its pod")
                    .hasSize(1);
        }
    }

    @Test
    void aPolicyMakesAGpuOddAndFullAndTheHighestPrecedenceWins() {
        try (Team team = SharedSandbox.team(1)) {
            String policy =
                    "{apiVersion: berth.dev/v1, kind: PowerPolicy, metadata: {name: %s}, spec: {nodeSelector: {matchLabels: {team: "
                            + team.name() + "}}, %s}}";
            team.create(policy.formatted("a-loser", "vramHeadroom: 4Gi"));
            team.create(policy.formatted("b-winner", "precedence: 1, vramHeadroom: 1Mi, maxPodsPerGpu: 2"));
            try {
                team.eventually(() -> assertThat(
                                team.gpuNode().getStatus().gpus().getFirst().usableMiB())
                        .isEqualTo(14971));
                Stream.of("a", "b")
                        .forEach(name -> team.start(
                                Work.of(name, "50%", 1).running("berth-sim", "--vram", "$(BERTH_VRAM_MIB)Mi")));
                assertThat(team.gpuNode().getStatus().gpus().getFirst().grantedMiB())
                        .isEqualTo(14970);
                Stream.of("a", "b").forEach(team::delete);

                Stream.of("older", "younger").forEach(name -> team.start(Work.of(name, "1Gi", 1)));
                team.start(Work.of("high", "1Gi", 2));

                assertThat(team.await("younger", "InsufficientVram").message()).contains("maxPodsPerGpu of 2");
                team.eventually(
                        () -> assertThat(team.kubectl("get", "powerpolicies").orThrow())
                                .containsPattern("a-loser +Observe +0 +0 +True")
                                .containsPattern("b-winner +Observe +1 +1 +True"));
            } finally {
                team.kubectl("delete", "powerpolicy", "a-loser", "b-winner").orThrow();
            }
            team.await("younger", Running);
            assertThat(team.gpuNode().getSpec().policyName()).isNull();
        }
    }

    @Test
    void aDeletedGpuNodeComesBackWithItsGrants() {
        try (Team team = SharedSandbox.team(1)) {
            team.start(Work.of("running", "7Gi", 1));
            team.submit(Work.of("unbound", "7Gi", 1).pod("schedulerName: nobody"));
            team.await("unbound", Admitted);
            team.submit(Work.of("waiter", "7Gi", 1));
            team.await("waiter", "InsufficientVram");
            GpuNode before = team.gpuNode();

            team.kubectl("delete", "gpunode", team.node(), "--wait=false").orThrow();

            team.eventually(() -> assertThat(team.gpuNode())
                    .matches(node -> node != null
                            && node.getStatus() != null
                            && !node.getMetadata()
                                    .getUid()
                                    .equals(before.getMetadata().getUid())));
            team.await("waiter", "InsufficientVram");
            team.afterScheduling(() -> assertThat(team.gpuNode().getSpec().grants())
                    .extracting(Grant::id)
                    .containsExactlyInAnyOrderElementsOf(
                            before.getSpec().grants().stream().map(Grant::id).toList()));
            assertThat(team.gpuNode().getStatus().gpus().getFirst().grantedMiB())
                    .isEqualTo(14 * 1024);
        }
    }

    @Test
    void nothingIsBookedWhileKueuesGateIsOn() {
        try (Team team = SharedSandbox.team(1)) {
            team.submit(Work.of("pod", "4Gi", 1)
                    .as(Work.Kind.Pod)
                    .pod("schedulingGates: [{name: kueue.x-k8s.io/admission}]"));

            assertThat(team.await("pod", "OtherGate").message()).contains("kueue.x-k8s.io/admission");
            team.afterScheduling(
                    () -> assertThat(team.gpuNode().getSpec().grants()).isEmpty());
            team.kubectl(
                            "patch",
                            "pod",
                            "pod",
                            "--type=json",
                            "-p",
                            "[{\"op\":\"remove\",\"path\":\"/spec/schedulingGates/0\"}]")
                    .orThrow();

            team.await("pod", Running);
        }
    }

    @Test
    void aPodThatTheSchedulerCannotPlaceIsReplacedOrSaysWhyItWaits() {
        try (Team team = SharedSandbox.team(1)) {
            // Berth does not read resource claims, so it cannot tell that this one's device class is missing.
            team.create(
                    "{apiVersion: resource.k8s.io/v1, kind: ResourceClaim, metadata: {name: c}, spec: {devices: {requests: [{name: nic, exactly: {deviceClassName: none}}]}}}");
            String claim = "resourceClaims: [{name: nic, resourceClaimName: c}]";
            team.submit(Work.of("bare", "2Gi", 1).as(Work.Kind.Pod).pod(claim));
            team.submit(Work.of("owned", "4Gi", 1).pod(claim));

            GpuWorkloadStatus owned =
                    team.await("owned", status -> status.attempt() == 2 && "NoMatchingNode".equals(status.reason()));

            assertThat(owned.message()).contains("the scheduler could not place");
            assertThat(owned.preemptions()).isZero();
            assertThat(team.await("bare", "Unschedulable").message()).contains("the scheduler says");
            team.eventually(() -> assertThat(
                            team.gpuNode().getStatus().gpus().getFirst().grantedMiB())
                    .isEqualTo(2048));
        }
    }

    @Test
    void aGrantWhosePodCannotBeUngatedTimesOutAndGoesToTheNextWorkload() {
        try (Team team = SharedSandbox.team(1)) {
            team.create(REFUSE_UPDATES.formatted(team.name()));
            try {
                team.submit(Work.of("probe", "500Gi", 1).as(Work.Kind.Pod));
                team.eventually(() -> assertThat(team.kubectl("label", "pod", "probe", "a=b", "--dry-run=server")
                                .output())
                        .contains("not today"));
                team.submit(Work.of("refused", "10Gi", 1).as(Work.Kind.Pod));
                team.submit(Work.of("next", "10Gi", 1));

                assertThat(team.await("refused", "UngateFailed").message()).contains("not today");
                team.awaitStepping("next");
            } finally {
                team.kubectl("delete", "validatingadmissionpolicy,validatingadmissionpolicybinding", team.name())
                        .orThrow();
            }
        }
    }

    @Test
    void aPodPastItsNamespacesQuotaWaits() {
        try (Team team = SharedSandbox.team(1)) {
            team.kubectl("annotate", "namespace", team.name(), "berth.dev/vram-quota=6Gi")
                    .orThrow();
            team.start(Work.of("first", "4Gi", 1));
            team.submit(Work.of("second", "4Gi", 9));
            assertThat(team.await("second", "QuotaExceeded").message()).contains("6Gi");

            // The webhook does not see the status subresource, so this stands for a write while the operator was down.
            String typo = "{\"metadata\": {\"annotations\": {\"berth.dev/vram-quota\": \"8GB\"}}}";
            team.kubectl("patch", "namespace", team.name(), "--subresource=status", "-p", typo)
                    .orThrow();
            team.await("second", status -> status.message().contains("did you mean 8Gi?"));
            team.kubectl("label", "namespace", team.name(), "other=edit").orThrow();
            team.kubectl("annotate", "namespace", team.name(), "berth.dev/vram-quota=8Gi", "--overwrite")
                    .orThrow();

            team.await("second", Running);
        }
    }

    @Test
    void aRejectedWorkloadRunsOnceItsSpecIsMendedAndAFailedOneSaysWhy() {
        try (Team team = SharedSandbox.team(1)) {
            team.submit(Work.of("work", "20Gi", 1).running("sh", "-c", "exit 3"));
            team.await("work", Rejected);

            team.kubectl("patch", "gw", "work", "--type=merge", "-p", "{\"spec\":{\"vram\":\"2Gi\"}}")
                    .orThrow();

            assertThat(team.await("work", Failed).message()).contains("exited with code 3");
            assertThat(team.kubectl("get", "gw").orThrow())
                    .containsPattern("NAME +STATE +PRIORITY +VRAM +NODE +PREEMPTIONS .*AGE\n")
                    .containsPattern("work +Failed +1 +2Gi +node-\\d +0 ");
            assertThat(team.kubectl("get", "gw", "-o", "wide").orThrow())
                    .containsPattern("AGE +GPUS +REASON\n.*GPU-.* PodFailed");
        }
    }

    @Test
    void aPodSeesOnlyItsGrantAndItsOtherContainersNoGpu() {
        try (Team team = SharedSandbox.team(1)) {
            String container =
                    "{name: %s, image: x, command: [sh, -c, 'echo %1$s $NVIDIA_VISIBLE_DEVICES $BERTH_SIM_DEVICES $BERTH_VRAM_MIB.'], env: [{name: NVIDIA_VISIBLE_DEVICES, value: all}]}";
            team.submit(Work.of("pod", "4Gi", 1)
                    .as(Work.Kind.Pod)
                    .pod("{containers: [%s, %s], initContainers: [%s]}"
                            .formatted(
                                    container.formatted("main"),
                                    container.formatted("side"),
                                    container.formatted("init"))));

            team.await("pod", WorkloadState.Succeeded);

            assertThat(team.logs("pod")).contains("main void 0 4096.", "side void void .", "init void void .");
        }
    }

    @Test
    void aWaiterNamesTheUnmanagedProcessInItsWay() {
        try (Team team = SharedSandbox.team(1)) {
            Process unmanaged = team.sandbox().exec(team.node(), 0, "berth-sim", "--vram", "8Gi");
            try {
                team.eventually(() -> assertThat(
                                team.gpuNode().getStatus().gpus().getFirst().otherMiB())
                        .isEqualTo(8192));
                team.submit(Work.of("work", "10Gi", 1));

                team.eventually(() ->
                        assertThat(team.await("work", Queued).message()).contains("8Gi", "pid " + unmanaged.pid()));
            } finally {
                unmanaged.destroy();
            }
            team.await("work", Running);
        }
    }

    @Test
    void aNodeWithADraDriverOrARestartingDevicePluginIsWatchedButNotShared() {
        try (Team team = SharedSandbox.team(1)) {
            Consumer<Integer> advertise = count -> team.kubectl(
                            "patch",
                            "node",
                            team.node(),
                            "--subresource=status",
                            "--type=merge",
                            "-p",
                            "{\"status\":{\"capacity\":{\"nvidia.com/gpu\":\"%d\"},\"allocatable\":{\"nvidia.com/gpu\":\"0\"}}}"
                                    .formatted(count))
                    .orThrow();
            team.sandbox().apply("""
                    apiVersion: resource.k8s.io/v1
                    kind: ResourceSlice
                    metadata: {name: %s}
                    spec: {driver: gpu.nvidia.com, nodeName: %1$s, pool: {name: p, generation: 1, resourceSliceCount: 1}}
                    """.formatted(team.node())).orThrow();
            try {
                team.eventually(() -> assertThat(
                                Conditions.find(team.gpuNode().getStatus().conditions(), GpuNodeStatus.SHARING)
                                        .orElseThrow()
                                        .getMessage())
                        .contains("nvidia.com/gpu"));
                // This is how a node looks while its plugin restarts.
                advertise.accept(1);
                team.submit(Work.of("work", "1Gi", 1));

                assertThat(team.await("work", "NoMatchingNode").message()).contains("advertises nvidia.com/gpu");
                assertThat(team.gpuNode().getStatus().gpus())
                        .singleElement()
                        .matches(gpu -> !gpu.available() && gpu.usableMiB() == 14972);
            } finally {
                team.kubectl("delete", "resourceslice", team.node()).orThrow();
                advertise.accept(0);
            }
            team.await("work", Running);
        }
    }

    @Test
    void theAgentsDaemonSetComesBackWhenItIsDeleted() {
        try (Team team = SharedSandbox.team(0)) {
            var agents = team.sandbox()
                    .client()
                    .apps()
                    .daemonSets()
                    .inNamespace("berth-system")
                    .withName("berth-agent");
            team.eventually(() -> assertThat(agents.get()).isNotNull());
            String uid = agents.get().getMetadata().getUid();

            agents.delete();

            team.eventually(() -> assertThat(agents.get())
                    .matches(set -> set != null
                            && !set.getMetadata().getUid().equals(uid)
                            && set.getStatus().getNumberReady() > 0));
        }
    }
}
