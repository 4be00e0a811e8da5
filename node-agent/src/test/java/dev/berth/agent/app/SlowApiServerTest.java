package dev.berth.agent.app;

import static org.assertj.core.api.Assertions.assertThat;

import com.sun.net.httpserver.HttpServer;
import dev.berth.agent.kube.AgentClient;
import dev.berth.kube.RestClient;
import io.fabric8.kubernetes.client.Config;
import io.fabric8.kubernetes.client.ConfigBuilder;
import java.net.InetAddress;
import java.net.InetSocketAddress;
import java.nio.file.Path;
import java.util.concurrent.Semaphore;
import java.util.concurrent.TimeUnit;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.io.TempDir;

class SlowApiServerTest {
    @Test
    void anAgentWhoseFirstRequestsTimeOutKeepsTryingAndStaysHealthy(@TempDir Path root) throws Exception {
        Semaphore podLists = new Semaphore(0);
        HttpServer server = HttpServer.create(new InetSocketAddress(InetAddress.getLoopbackAddress(), 0), 0);
        // No request is ever answered.
        server.createContext(
                "/",
                exchange -> podLists.release(exchange.getRequestURI().getPath().endsWith("/pods") ? 1 : 0));
        server.start();
        ConfigBuilder config = new ConfigBuilder(Config.empty())
                .withMasterUrl("http://127.0.0.1:" + server.getAddress().getPort())
                .withRequestTimeout(200)
                .withRequestRetryBackoffLimit(0)
                .withWatchReconnectInterval(50);
        AgentSettings settings = new AgentSettings("node-0", "berth-system", Path.of("/proc"), root, root);
        try (RestClient client = AgentClient.connect(config.build());
                Agent agent = Agent.start(client, settings, new FakeDriver())) {
            assertThat(podLists.tryAcquire(3, 60, TimeUnit.SECONDS)).isTrue();
            assertThat(agent.isHealthy()).isTrue();
            assertThat(Thread.getAllStackTraces().keySet())
                    .anyMatch(thread -> thread.getName().equals("agent-node-0"));
        } finally {
            server.stop(0);
        }
    }
}
