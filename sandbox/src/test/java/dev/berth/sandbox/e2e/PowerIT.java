package dev.berth.sandbox.e2e;

import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.within;

import dev.berth.api.EnergyAccount;
import dev.berth.api.GpuEnergy;
import dev.berth.api.GpuStatus;
import dev.berth.api.MlPhase;
import dev.berth.api.PowerPolicy;
import dev.berth.api.PowerPolicyStatus;
import dev.berth.api.WorkloadState;
import dev.berth.sandbox.hardware.SimulatedGpu;
import dev.berth.sandbox.process.Daemon;
import java.time.Duration;
import java.util.List;
import java.util.stream.Stream;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.parallel.Execution;
import org.junit.jupiter.api.parallel.ExecutionMode;

/** Phases, power control and energy, judged by the simulated hardware. Each test has a T4 of its own. */
@Execution(ExecutionMode.CONCURRENT)
class PowerIT {
    private static final int TOP_MHZ = 1590;

    @Test
    void everyPhaseIsFoundWithNoHintAndObserveCallsNoSetter() {
        try (Team team = SharedSandbox.team(1)) {
            long setterCalls = hardware(team).setterCalls();
            team.start(Work.of("cycle", "1Gi", 0)
                    .flags("--phases", "Idle:3s,DataLoading:3s,GpuCompute:3s,NcclCollective:3s,OptimizerStep:3s"));

            List<String> phases = Stream.of(MlPhase.values()).map(MlPhase::name).toList();
            team.eventually(() ->
                    assertThat(team.status("cycle").phaseSeconds().keySet()).containsAll(phases));
            assertThat(gpu(team).phaseSeconds().keySet()).containsAll(phases);
            assertThat(team.kubectl("get", "gw").orThrow())
                    .containsPattern("PHASE +AGE")
                    .containsPattern(String.join("|", phases));
            assertThat(hardware(team).setterCalls()).isEqualTo(setterCalls);
        }
    }

    @Test
    void theGpuIsLoweredWhileItWaitsAndAlwaysGivenBack() {
        try (Team team = SharedSandbox.team(1)) {
            List<Object> found = settings(team);
            List<Object> lowered = List.of(525, 60.0, true);
            team.sandbox().apply(policy(team, "Phase")).orThrow();
            team.start(Work.of("stalls", "1Gi", 0).flags("--phases", "DataLoading:8s,GpuCompute:2s,DataLoading:1h"));
            awaitSettings(team, lowered);
            awaitSettings(team, List.of(TOP_MHZ, 70.0, true));
            awaitSettings(team, lowered);

            new Daemon(team.sandbox().dir(), "agent-" + team.node()).stop(Duration.ofSeconds(30));
            assertThat(settings(team)).as("after SIGTERM").isEqualTo(found);
            team.sandbox().start("agent", "--node", team.node());
            awaitSettings(team, lowered);

            team.sandbox().kill("agent", "--node", team.node());
            team.kubectl("delete", "powerpolicy", team.name()).orThrow();
            team.eventually(
                    () -> assertThat(team.gpuNode().getSpec().policyName()).isNull());
            assertThat(settings(team)).as("after kill -9").isEqualTo(lowered);
            team.sandbox().start("agent", "--node", team.node());
            awaitSettings(team, found);
        }
    }

    @Test
    void anAdministratorsClockLockOutlastsPowerControl() {
        try (Team team = SharedSandbox.team(1)) {
            team.sandbox().fault("--node", team.node(), "lock-clocks", "300", "900");
            try {
                team.sandbox().apply(policy(team, "Phase")).orThrow();
                team.start(Work.of("stalls", "1Gi", 0).flags("--phases", "DataLoading:1h"));
                awaitSettings(team, List.of(900, 60.0, true));

                team.kubectl("delete", "powerpolicy", team.name()).orThrow();
                awaitSettings(team, List.of(900, 70.0, false));
            } finally {
                team.sandbox().fault("--node", team.node(), "lock-clocks", "300", String.valueOf(TOP_MHZ));
            }
        }
    }

    @Test
    void threePodsSharesAddUpAcrossARestartOfTheAgent() {
        try (Team team = SharedSandbox.team(1)) {
            team.sandbox().apply(policy(team, "Observe")).orThrow();
            team.eventually(() -> assertThat(gpu(team).energy())
                    .isNotNull()
                    .extracting(GpuEnergy::counterMillijoules)
                    .isNotNull());
            GpuStatus before = gpu(team);
            List<String> apps = List.of("a", "b", "c");
            apps.forEach(app -> team.submit(Work.of(app, "1Gi", 0)));
            apps.forEach(app -> team.await(app, status -> status.mlPhase() == MlPhase.GpuCompute));
            team.sandbox().kill("agent", "--node", team.node());
            double countedAtKill = gpu(team).energyJoules();
            team.sandbox().start("agent", "--node", team.node());
            team.eventually(() -> assertThat(gpu(team).energyJoules()).isGreaterThan(countedAtKill));
            apps.forEach(app -> team.kubectl("patch", "gw", app, "--type=merge", "-p", "{\"spec\":{\"suspend\":true}}")
                    .orThrow());
            apps.forEach(app -> team.await(app, WorkloadState.Suspended));

            team.eventually(() -> {
                GpuStatus after = gpu(team);
                double used = after.energyJoules() - before.energyJoules();
                double shares = apps.stream()
                        .mapToDouble(app -> team.status(app).energyJoules())
                        .sum();
                assertThat(used)
                        .isCloseTo(
                                (after.energy().counterMillijoules()
                                                - before.energy().counterMillijoules())
                                        / 1000.0,
                                within(0.01));
                assertThat(shares
                                + after.energy().restJoules()
                                - before.energy().restJoules())
                        .isCloseTo(used, within(0.01));
                assertThat(shares).isGreaterThan(100);
            });
            team.eventually(() -> {
                PowerPolicyStatus status = team.sandbox()
                        .client()
                        .resources(PowerPolicy.class)
                        .withName(team.name())
                        .get()
                        .getStatus();
                assertThat(status.namespaces())
                        .extracting(EnergyAccount::namespace)
                        .containsExactly(team.name());
                assertThat(status.co2Kg()).isPositive().isCloseTo(status.energyJoules() / 3.6e6 * 0.42, within(1e-9));
            });
            team.kubectl("delete", "powerpolicy", team.name()).orThrow();
        }
    }

    private static String policy(Team team, String mode) {
        return """
                apiVersion: berth.dev/v1
                kind: PowerPolicy
                metadata: {name: %1$s}
                spec: {nodeSelector: {matchLabels: {team: %1$s}}, mode: %2$s, maxSlowdownPercent: 20}
                """.formatted(team.name(), mode);
    }

    private static void awaitSettings(Team team, List<Object> wanted) {
        team.eventually(() -> assertThat(settings(team)).isEqualTo(wanted));
    }

    private static List<Object> settings(Team team) {
        SimulatedGpu gpu = hardware(team);
        return List.of(gpu.clockCeilingMHz(), gpu.powerLimitW(), gpu.persistent());
    }

    private static SimulatedGpu hardware(Team team) {
        return team.sandbox().smi().stream()
                .filter(gpu -> gpu.node().equals(team.node()))
                .findFirst()
                .orElseThrow();
    }

    private static GpuStatus gpu(Team team) {
        return team.gpuNode().getStatus().gpus().getFirst();
    }
}
