package dev.berth.sandbox.e2e;

import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatThrownBy;

import dev.berth.api.Enforcement;
import dev.berth.api.GpuWorkloadStatus;
import dev.berth.api.Names;
import dev.berth.api.WorkloadState;
import dev.berth.request.RequestKey;
import dev.berth.request.Sizes;
import dev.berth.sandbox.hardware.SimulatedGpu;
import io.fabric8.kubernetes.api.model.Pod;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.parallel.Execution;
import org.junit.jupiter.api.parallel.ExecutionMode;

/** The hand-over by DRA, and the cap that comes with it. */
@Execution(ExecutionMode.CONCURRENT)
class CapIT {
    @Test
    void aJobThatGrowsIsRefusedAtItsGrantAndItsNeighbourNeverNotices() {
        try (Team team = SharedSandbox.team(1)) {
            String neighbour = team.start(Work.of("neighbour", "12Gi", 1).checkpointing());
            String pod = team.start(
                    Work.of("grower", "2Gi", 1).running("berth-sim", "--vram=1Gi", "--grow=512Mi", "--ignore-oom"));

            team.eventually(() -> assertThat(team.logs(pod)).contains("out of memory"));
            GpuWorkloadStatus status = team.await(
                    "grower", each -> each.suggestedVram() != null && Sizes.parseMiB(each.suggestedVram()) > 2048);
            // This is longer than the watchdog tolerates an overrun.
            team.awaitMoreSteps(pod, 40);

            assertThat(status.enforcement()).isEqualTo(Enforcement.Library);
            assertThat(status.suggestedVram()).isEqualTo("3328Mi");
            assertThat(team.status("grower").podName()).isEqualTo(pod);
            assertThat(team.sandbox().smi())
                    .filteredOn(gpu -> gpu.node().equals(team.node()))
                    .extracting(SimulatedGpu::usedMiB)
                    .containsExactly(14 * 1024L);
            assertThat(team.printed(neighbour, "checkpoint")).isEmpty();
            assertThat(team.failedAllocations()).isZero();
        }
    }

    @Test
    void aJobThatCreepsToItsCapCheckpointsBeforeItDies() {
        try (Team team = SharedSandbox.team(1)) {
            String pod = team.start(Work.of("leak", "2Gi", 1)
                    .running("berth-sim", "--vram=1600Mi", "--grow=64Mi")
                    .checkpointing());

            GpuWorkloadStatus status = team.await("leak", WorkloadState.Failed);

            assertThat(team.logs(pod)).containsSubsequence("checkpoint ", "out of memory");
            assertThat(status.reason()).isEqualTo("PodFailed");
            assertThat(Sizes.parseMiB(status.suggestedVram())).isGreaterThan(2048);
        }
    }

    @Test
    void theFractionIsOfTheGpuThatThePodSees() {
        try (Team team = SharedSandbox.team(1)) {
            String[] printing = {"sh", "-c", "echo $BERTH_VRAM_FRACTION $0", "$(BERTH_VRAM_FRACTION)"};
            team.submit(Work.of("capped", "4Gi", 1).running(printing));
            team.submit(Work.of("uncapped", "4Gi", 1)
                    .asking(RequestKey.ENFORCE, "false")
                    .running(printing));

            assertThat(team.logs(team.await("capped", WorkloadState.Succeeded).podName()))
                    .isEqualTo("0.75000001 0.75000001\n");
            assertThat(team.logs(team.await("uncapped", WorkloadState.Succeeded).podName()))
                    .isEqualTo("0.20000000 0.20000000\n");
        }
    }

    @Test
    void noOtherPodCanNameAPodsClaim() {
        try (Team team = SharedSandbox.team(1)) {
            Pod owner = team.pod(team.start(Work.of("owner", "1Gi", 1)));
            String claim = owner.getSpec().getResourceClaims().getFirst().getResourceClaimName();
            String borrower = """
                    {apiVersion: v1, kind: Pod, metadata: {name: %s, annotations: {%s}},
                     spec: {containers: [{name: main, image: x}], resourceClaims: [{name: %s, resourceClaimName: %s}]}}""";
            String asOwner = "berth.dev/vram: 1Gi, berth.dev/claim: " + claim;

            assertThatThrownBy(() -> team.create(borrower.formatted("plain", "", "gpu", claim)))
                    .hasMessageContaining("berth-pod-claim");
            assertThatThrownBy(() -> team.create(borrower.formatted("second", asOwner, "gpu", claim)))
                    .hasMessageContaining("berth-pod-claim");
            team.create(borrower.formatted("copy", asOwner, Names.CLAIM, claim));

            assertThat(team.pod("copy").getSpec().getResourceClaims())
                    .singleElement()
                    .matches(own -> !own.getResourceClaimName().equals(claim));
            assertThat(owner.getSpec().getVolumes()).noneMatch(volume -> volume.getEmptyDir() != null);
        }
    }

    @Test
    void workLeavesForADriverUpgradeAndReturnsUnderTheNewDriversLimit() {
        try (Team team = SharedSandbox.team(1)) {
            String first = team.start(Work.of("train", "2Gi", 1).checkpointing());
            String node = "--node=" + team.node();

            setUpgradeState(team, "pod-deletion-required");
            team.eventually(
                    () -> assertThat(team.gpuNode().getStatus().driverVersion()).isNull());
            // This fails while any process has the GPU open.
            team.sandbox().run("fault", node, "reset").orThrow();
            team.sandbox().run("fault", node, "driver-version", "615.10").orThrow();
            try {
                setUpgradeState(team, "upgrade-done");

                team.awaitResumed("train", first);
                team.await("train", status -> status.enforcement() == Enforcement.Driver);
                team.submit(Work.of("bypass", "1Gi", 1).running("env", "-u", "LD_PRELOAD", "berth-sim", "--vram=2Gi"));
                assertThat(team.logs(team.await("bypass", "PodFailed").podName()))
                        .contains("out of memory");
                assertThat(team.failedAllocations()).isZero();
            } finally {
                team.sandbox().run("fault", node, "driver-version", "580.82.07").orThrow();
            }
        }
    }

    private static void setUpgradeState(Team team, String state) {
        team.kubectl("label", "node", team.node(), "--overwrite", "nvidia.com/gpu-driver-upgrade-state=" + state)
                .orThrow();
    }
}
