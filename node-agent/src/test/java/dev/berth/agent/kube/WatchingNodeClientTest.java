package dev.berth.agent.kube;

import static java.nio.charset.StandardCharsets.UTF_8;
import static org.assertj.core.api.Assertions.assertThat;

import com.sun.net.httpserver.HttpExchange;
import com.sun.net.httpserver.HttpServer;
import dev.berth.api.GpuNodeStatus;
import dev.berth.kube.RestClient;
import io.fabric8.kubernetes.client.Config;
import java.io.IOException;
import java.net.InetAddress;
import java.net.InetSocketAddress;
import java.util.Map;
import java.util.concurrent.CompletableFuture;
import java.util.concurrent.Executors;
import java.util.function.Predicate;
import org.junit.jupiter.api.AfterEach;
import org.junit.jupiter.api.BeforeEach;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.Timeout;

/** A small fake stands in for the API server. The test decides when a write is answered, and what the watch delivers. */
@Timeout(value = 30, threadMode = Timeout.ThreadMode.SEPARATE_THREAD)
class WatchingNodeClientTest {
    private final CompletableFuture<HttpExchange> watch = new CompletableFuture<>();
    private final CompletableFuture<HttpExchange> write = new CompletableFuture<>();
    private HttpServer server;
    private RestClient rest;
    private WatchingNodeClient client;

    @BeforeEach
    void start() throws IOException {
        server = HttpServer.create(new InetSocketAddress(InetAddress.getByName("127.0.0.1"), 0), 0);
        server.setExecutor(Executors.newVirtualThreadPerTaskExecutor());
        server.createContext("/", this::answer);
        server.start();
        Config config = Config.empty();
        config.setMasterUrl("http://127.0.0.1:" + server.getAddress().getPort());
        rest = new RestClient(config, Map.of());
        client = new WatchingNodeClient(rest, "n", () -> {}, () -> {});
    }

    @AfterEach
    void stop() {
        client.close();
        rest.close();
        server.stop(0);
    }

    @Test
    void aWriteThatHangsHoldsUpNeitherTheLoopNorTheWatch() throws Exception {
        CompletableFuture<NodeClient.Outcome> outcome = client.write(await(_ -> true), GpuNodeStatus.NONE);

        deliver(node(2, 1, "another-writer"));
        deliver(node(3, 2, "another-writer"));
        client.awaitWrite();

        assertThat(await(node -> node.resourceVersion().equals("3")).generation())
                .isEqualTo(2);
        assertThat(outcome).isNotDone();
    }

    @Test
    void aStoredWriteIsSeenBeforeTheWatchDeliversItAndDoesNotHideALaterOne() throws Exception {
        CompletableFuture<NodeClient.Outcome> outcome = client.write(await(_ -> true), GpuNodeStatus.NONE);
        reply(write.get(), "{\"metadata\": {\"resourceVersion\": \"2\"}}");

        assertThat(outcome.get()).isEqualTo(NodeClient.Outcome.STORED);
        assertThat(await(_ -> true))
                .extracting(StoredGpuNode::resourceVersion, StoredGpuNode::status)
                .containsExactly("2", GpuNodeStatus.NONE);

        deliver(node(3, 1, "another-writer"));

        assertThat(await(node -> node.resourceVersion().equals("3")).status().bootId())
                .isEqualTo("another-writer");
    }

    private StoredGpuNode await(Predicate<StoredGpuNode> wanted) throws InterruptedException {
        while (true) {
            var seen = client.view().flatMap(NodeClient.View::node).filter(wanted);
            if (seen.isPresent()) {
                return seen.get();
            }
            Thread.sleep(5);
        }
    }

    private void deliver(String node) throws Exception {
        String event = "{\"type\": \"MODIFIED\", \"object\": %s}\n".formatted(node);
        watch.get().getResponseBody().write(event.getBytes(UTF_8));
        watch.get().getResponseBody().flush();
    }

    private void answer(HttpExchange exchange) throws IOException {
        String url = exchange.getRequestURI().toString();
        String first = node(1, 1, "first");
        if (exchange.getRequestMethod().equals("PUT")) {
            write.complete(exchange);
        } else if (url.contains("watch=true")) {
            exchange.sendResponseHeaders(200, 0);
            exchange.getResponseBody().flush();
            if (url.contains("gpunodes")) {
                watch.complete(exchange);
            }
        } else if (url.contains("fieldSelector")) {
            reply(
                    exchange,
                    "{\"metadata\": {\"resourceVersion\": \"1\"}, \"items\": [%s]}"
                            .formatted(url.contains("gpunodes") ? first : ""));
        } else {
            reply(exchange, first);
        }
    }

    private static void reply(HttpExchange exchange, String body) throws IOException {
        try (exchange) {
            exchange.sendResponseHeaders(200, 0);
            exchange.getResponseBody().write(body.getBytes(UTF_8));
        }
    }

    private static String node(int version, int generation, String bootId) {
        return """
                {"metadata": {"name": "n", "uid": "u", "resourceVersion": "%d", "generation": %d}, "status": {"bootId": "%s"}}\
                """.formatted(version, generation, bootId);
    }
}
