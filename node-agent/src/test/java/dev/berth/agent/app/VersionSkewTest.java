package dev.berth.agent.app;

import static org.assertj.core.api.Assertions.assertThat;

import com.sun.net.httpserver.HttpServer;
import dev.berth.agent.kube.AgentClient;
import dev.berth.agent.kube.StoredGpuNode;
import dev.berth.api.CheckpointReport;
import dev.berth.api.GpuNode;
import dev.berth.api.GrantAnswer;
import dev.berth.api.IgnoredProcess;
import dev.berth.api.MlPhase;
import dev.berth.api.PodExit;
import dev.berth.api.PowerPolicySpec;
import dev.berth.kube.RestClient;
import io.fabric8.kubernetes.client.Config;
import java.io.IOException;
import java.net.InetAddress;
import java.net.InetSocketAddress;
import java.nio.charset.StandardCharsets;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.ValueSource;

/** What the agent makes of values that a newer release has stored. */
class VersionSkewTest extends SignalledPodFixture {
    private static final String NEWER_NODE = """
            {"apiVersion": "berth.dev/v1", "kind": "GpuNode", "metadata": {"name": "node-0", "uid": "uid", "resourceVersion": "1"},
             "spec": {"policy": {"mode": "New", "cpuScheduler": "New", "unmanagedProcesses": "New", "maxPodsPerGpu": 3,
                                 "watchdog": {"overrun": "New"}}},
             "status": {"bootId": "boot-1", "newField": 1,
                        "gpus": [{"uuid": "GPU-a", "model": "L4", "mlPhase": "New"}],
                        "ignoredProcesses": [{"gpu": 0, "pid": 1, "state": "New"}],
                        "grants": [{"id": "g", "bootId": "boot-1", "accepted": true, "gpus": [],
                                    "pod": {"namespace": "team", "name": "p", "uid": "u"},
                                    "checkpoint": {"id": "c", "state": "Frozen", "result": "New"},
                                    "alarm": {"id": "a", "cause": "New", "detail": "New."}}],
                        "exits": [{"podUid": "u", "result": "New", "cause": "New", "detail": "Why."}]}}
            """;

    @Test
    void theRestOfANewerGpuNodeIsRead() throws IOException {
        HttpServer server = HttpServer.create(new InetSocketAddress(InetAddress.getLoopbackAddress(), 0), 0);
        server.createContext("/", exchange -> {
            exchange.sendResponseHeaders(200, 0);
            exchange.getResponseBody().write(NEWER_NODE.getBytes(StandardCharsets.UTF_8));
            exchange.close();
        });
        server.start();
        Config config = Config.empty();
        config.setMasterUrl("http://127.0.0.1:" + server.getAddress().getPort());
        try (RestClient client = AgentClient.connect(config)) {
            StoredGpuNode node =
                    StoredGpuNode.of(client.find("/node-0", GpuNode.class).orElseThrow());

            PowerPolicySpec policy = node.spec().policyOrDefaults();
            assertThat(policy.maxPodsPerGpu()).isEqualTo(3);
            assertThat(policy.mode()).isEqualTo(PowerPolicySpec.Mode.Observe);
            assertThat(policy.cpuScheduler()).isEqualTo(PowerPolicySpec.CpuScheduler.Default);
            assertThat(policy.unmanagedProcesses()).isEqualTo(PowerPolicySpec.Unmanaged.Block);
            assertThat(policy.watchdog().overrun()).isEqualTo(PowerPolicySpec.Overrun.Warn);
            assertThat(node.status().gpus().getFirst().mlPhase()).isEqualTo(MlPhase.Unknown);
            assertThat(node.status().ignoredProcesses().getFirst().state()).isEqualTo(IgnoredProcess.State.Lapsed);
            GrantAnswer answer = node.status().grants().getFirst();
            assertThat(answer.accepted()).isTrue();
            assertThat(answer.alarm()).isNull();
            assertThat(answer.checkpoint())
                    .isEqualTo(new CheckpointReport(
                            "c", CheckpointReport.State.Signalled, null, CheckpointReport.Result.Exited));
            assertThat(node.status().exits())
                    .containsExactly(new PodExit("u", PodExit.Result.Interrupted, null, "Why.", null));
        } finally {
            server.stop(0);
        }
    }

    @ParameterizedTest
    @ValueSource(strings = {"berth.dev/displacement", "berth.dev/pending-checkpoint"})
    void aRequestWithAnUnknownCauseIsSignalledAndNoPlaceholderIsWritten(String annotation) throws IOException {
        ShellJob job = startListed();
        rig.cluster.edit(
                pod,
                version -> version.getMetadata()
                        .getAnnotations()
                        .put(
                                annotation,
                                "{\"id\": \"r\", \"cause\": \"Reclaimed\", \"detail\": \"Why.\", \"deadline\": 1, \"more\": 2}"));
        rig.pass();
        assertThat(job.caught()).isOne();

        exit(job);
        rig.cluster.setPhase(pod, "Succeeded");
        rig.pass();
        assertThat(rig.cluster.status().exits())
                .containsExactly(new PodExit(pod.pod().uid(), PodExit.Result.Interrupted, null, "Why.", null));
    }
}
