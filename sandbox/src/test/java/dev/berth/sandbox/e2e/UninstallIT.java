package dev.berth.sandbox.e2e;

import static org.assertj.core.api.Assertions.assertThat;

import dev.berth.agent.host.PodCgroups;
import dev.berth.sandbox.hardware.SimulatedGpu;
import dev.berth.sandbox.process.Daemon;
import java.io.IOException;
import java.net.URI;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.List;
import org.junit.jupiter.api.AfterEach;
import org.junit.jupiter.api.Test;

@IsolatedSuite
class UninstallIT {
    private static final Path HOME = Path.of(System.getProperty("berth.home"));

    private final Sandbox sandbox = Sandbox.up();

    @AfterEach
    void down() {
        sandbox.close();
    }

    @Test
    void anUpgradeRestartsNothingAndAnUninstallLeavesOnlyCrdsWorkloadsAndUsage() throws IOException {
        Team team = new Team(sandbox, List.of("node-0"), () -> {});
        String running = team.start(Work.of("running", "10Gi", 0).flags("--phases", "DataLoading:1h"));
        Path weight = new PodCgroups(sandbox.dir().node("node-0").sys())
                .folders()
                .get(team.status("running").podUid())
                .resolve("cpu.weight");
        List<Object> found = nodeSettings(weight);
        sandbox.apply("""
                apiVersion: berth.dev/v1
                kind: PowerPolicy
                metadata: {name: all}
                spec: {mode: Phase, maxSlowdownPercent: 20, cpuScheduler: Weights}
                """).orThrow();
        team.eventually(() -> assertThat(nodeSettings(weight)).doesNotContainAnyElementsOf(found));
        team.submit(Work.of("waiting", "10Gi", 0));
        team.submit(Work.of("bare", "10Gi", 0).as(Work.Kind.Pod));
        team.await("bare", "InsufficientVram");
        String chart = HOME.resolve("share/chart").toString();
        String url = "--set=webhook.url="
                + URI.create(sandbox.webhook().getUrl()).resolve("/").toString().replaceFirst("/$", "");

        sandbox.helm("install", "berth", chart, url, "--take-ownership", "--force-conflicts")
                .orThrow();
        sandbox.helm("upgrade", "berth", chart, url, "--set=image.tag=next", "--wait")
                .orThrow();
        assertThat(sandbox.webhook().getCaBundle()).isNotEmpty();
        sandbox.kill("operator");
        double reportedJoules = RecordedUsage.reportedJoules(sandbox);
        sandbox.helm("uninstall", "berth", "--wait").orThrow();
        // The sandbox's agent is no pod, so this is the SIGTERM that the end of its DaemonSet would bring.
        Daemon agent = new Daemon(sandbox.dir(), "agent-node-0");
        ProcessHandle.of(agent.process().orElseThrow().pid()).orElseThrow().destroy();

        team.eventually(() -> assertThat(nodeSettings(weight)).isEqualTo(found));
        team.eventually(this::assertNothingOfBerthIsInstalled);
        assertThat(team.kubectl("get", "gw", "-o", "name").orThrow().lines())
                .containsExactly("gpuworkload.berth.dev/running", "gpuworkload.berth.dev/waiting");
        assertThat(team.kubectl("get", "gw,pods", "-o", "jsonpath={.items[*].metadata.finalizers}")
                        .orThrow())
                .isEmpty();
        assertThat(team.status("waiting").message()).contains("uninstalled");
        team.awaitEvent("bare", "BerthUninstalled");
        assertThat(team.pod(running).getStatus().getContainerStatuses())
                .singleElement()
                .matches(container -> container.getReady() && container.getRestartCount() == 0);
        assertThat(RecordedUsage.ofCluster(sandbox).total().joules())
                .isPositive()
                .isGreaterThan(reportedJoules - 0.1);
        assertThat(RecordedUsage.of(team).rows()).anySatisfy((key, used) -> {
            assertThat(key.workload()).isEqualTo("GpuWorkload/running");
            assertThat(used.gpuSeconds()).isPositive();
        });

        // The kubelet cannot finish deleting the pod without the agent, which ends after that.
        assertThat(agent.isRunning()).isTrue();
        team.delete("running");
        team.eventually(() -> assertThat(team.pod(running)).isNull());
        team.eventually(() -> assertThat(agent.isRunning()).isFalse());
    }

    /** The GPU's clock ceiling and power limit, and a pod's CPU weight. */
    private List<Object> nodeSettings(Path weight) throws IOException {
        SimulatedGpu gpu = sandbox.smi().getFirst();
        return List.of(
                gpu.clockCeilingMHz(),
                gpu.powerLimitW(),
                Files.readString(weight).strip());
    }

    private void assertNothingOfBerthIsInstalled() {
        String kinds =
                "gpunodes,mutatingwebhookconfigurations,validatingwebhookconfigurations,validatingadmissionpolicies,validatingadmissionpolicybindings,clusterroles,clusterrolebindings";
        assertThat(sandbox.kubectl("get", kinds, "-o", "name").orThrow()).doesNotContain("berth");
        assertThat(sandbox.kubectl(
                                "get",
                                "all,secrets,leases,roles,rolebindings,serviceaccounts,pdb",
                                "-n",
                                "berth-system",
                                "-o",
                                "name")
                        .orThrow()
                        .lines())
                .containsExactly("serviceaccount/default");
    }
}
