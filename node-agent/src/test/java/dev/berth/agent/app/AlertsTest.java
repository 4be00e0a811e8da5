package dev.berth.agent.app;

import static org.assertj.core.api.Assertions.assertThat;
import static org.awaitility.Awaitility.await;

import com.fasterxml.jackson.databind.JsonNode;
import com.fasterxml.jackson.databind.ObjectMapper;
import dev.berth.agent.gpu.XidEvent;
import dev.berth.api.Grant;
import dev.berth.kube.StatusServer;
import java.io.IOException;
import java.io.InputStream;
import java.net.InetSocketAddress;
import java.net.ServerSocket;
import java.net.URI;
import java.net.URLEncoder;
import java.nio.charset.StandardCharsets;
import java.nio.file.Files;
import java.nio.file.Path;
import java.time.Duration;
import java.util.List;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.io.TempDir;

/** A real Prometheus server scrapes the agent's metrics, and evaluates the chart's alerts on them. */
class AlertsTest {
    private static final Path RULES = Path.of("../charts/berth/files/alerts.yaml");

    @TempDir
    Path folder;

    private int queryPort;

    @Test
    void eachAlertFiresOnTheFirstEventOfItsKind() throws Exception {
        AgentRig rig = new AgentRig(folder);
        Grant job = rig.admit(AgentRig.grant("job", 1000));
        rig.run(job, 10, 900);
        rig.pass();
        int metricsPort = freePort();
        try (var _ = new StatusServer(
                new InetSocketAddress("127.0.0.1", metricsPort), rig::metrics, () -> true, () -> true)) {
            Process prometheus = startPrometheus(metricsPort);
            try {
                await().atMost(Duration.ofMinutes(1))
                        .ignoreExceptions()
                        .until(() -> !query("berth_overruns_total").isEmpty());
                awaitFiring();

                rig.driver.xids.add(new XidEvent(AgentRig.A, 63));
                rig.pass();
                awaitFiring("BerthGpuXid");

                rig.driver.hold(AgentRig.A, 10, 2000);
                rig.passes(5);
                rig.driver.free(10);
                rig.cluster.end(job);
                rig.pass();
                awaitFiring("BerthGpuXid", "BerthVramOverrun");

                rig.driver.xids.add(new XidEvent(AgentRig.A, 119));
                rig.pass();
                awaitFiring("BerthGpuXid", "BerthVramOverrun", "BerthGpuNeedsRecovery");
            } finally {
                prometheus.destroyForcibly().waitFor();
            }
        }
    }

    private Process startPrometheus(int metricsPort) throws IOException {
        queryPort = freePort();
        Path config =
                Files.writeString(folder.resolve("prometheus.yaml"), """
                global: {scrape_interval: 300ms, evaluation_interval: 100ms}
                rule_files: ['%s']
                scrape_configs: [{job_name: agent, static_configs: [{targets: ['127.0.0.1:%s']}]}]
                """.formatted(RULES.toRealPath(), metricsPort));
        return new ProcessBuilder(
                        "prometheus",
                        "--config.file=" + config,
                        "--storage.tsdb.path=" + folder.resolve("data"),
                        "--web.listen-address=127.0.0.1:" + queryPort)
                .redirectErrorStream(true)
                .redirectOutput(folder.resolve("prometheus.log").toFile())
                .start();
    }

    private void awaitFiring(String... alerts) {
        await().atMost(Duration.ofSeconds(30)).untilAsserted(() -> {
            List<String> firing =
                    query("count by (alertname) (ALERTS{alertstate='firing'})").findValuesAsText("alertname");
            assertThat(firing).containsExactlyInAnyOrder(alerts);
        });
    }

    private JsonNode query(String expression) throws IOException {
        URI uri = URI.create("http://127.0.0.1:%s/api/v1/query?query=%s"
                .formatted(queryPort, URLEncoder.encode(expression, StandardCharsets.UTF_8)));
        try (InputStream body = uri.toURL().openStream()) {
            return new ObjectMapper().readTree(body).at("/data/result");
        }
    }

    private static int freePort() throws IOException {
        try (ServerSocket socket = new ServerSocket()) {
            socket.bind(new InetSocketAddress("127.0.0.1", 0));
            return socket.getLocalPort();
        }
    }
}
