package dev.berth.cli.dashboard;

import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatThrownBy;

import com.fasterxml.jackson.databind.JsonNode;
import com.sun.net.httpserver.HttpExchange;
import com.sun.net.httpserver.HttpServer;
import dev.berth.cli.kube.ApiClient;
import dev.berth.cli.kube.BerthClient;
import dev.berth.cli.kube.Connection;
import dev.berth.cli.model.CliException;
import dev.berth.cli.text.Json;
import dev.berth.cli.usage.UsageReader;
import io.fabric8.kubernetes.client.Config;
import java.io.IOException;
import java.net.InetAddress;
import java.net.InetSocketAddress;
import java.net.Socket;
import java.net.URI;
import java.nio.charset.StandardCharsets;
import java.nio.file.Files;
import java.nio.file.Path;
import java.time.Duration;
import java.time.InstantSource;
import java.util.List;
import java.util.Optional;
import java.util.concurrent.CopyOnWriteArrayList;
import java.util.stream.Collectors;
import java.util.stream.Stream;
import org.junit.jupiter.api.AfterEach;
import org.junit.jupiter.api.BeforeEach;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.io.TempDir;

/** Sends plain HTTP to the real server. A small fake with one workload stands in for the API server. */
class DashboardServerTest {
    private static final String WORKLOAD = """
            {"metadata": {"namespace": "ns", "name": "train", "uid": "u1", "creationTimestamp": "2026-01-01T00:00:00Z"},
             "spec": {"vram": "4Gi", "gpus": 2, "template": {"env": "a-secret"}}, "status": {"state": "Running"}}""";
    private static final String SUSPEND = "api/workloads/ns/train/suspend?uid=u1";

    private final List<String> patches = new CopyOnWriteArrayList<>();
    private HttpServer apiServer;
    private BerthClient cluster;
    private DashboardServer server;
    private URI url;
    private String host;
    private String origin;

    @BeforeEach
    void start(@TempDir Path folder) throws IOException {
        apiServer = HttpServer.create(new InetSocketAddress(InetAddress.getLoopbackAddress(), 0), 0);
        apiServer.createContext("/", this::answer);
        apiServer.start();
        Path kubeconfig = Files.writeString(folder.resolve("kubeconfig"), """
                current-context: fake
                clusters: [{name: fake, cluster: {server: "http://127.0.0.1:%s"}}]
                contexts: [{name: fake, context: {cluster: fake}}]
                """.formatted(
                        apiServer.getAddress().getPort()));
        Connection connection =
                new Connection(Optional.of(kubeconfig), Optional.empty(), Optional.empty(), Duration.ofSeconds(20));
        cluster = new BerthClient(new ApiClient(connection, _ -> {}), "ns");
        server = serve(0);
        url = URI.create(server.url());
        host = "Host: " + url.getAuthority();
        origin = "Origin: http://" + url.getAuthority();
    }

    @AfterEach
    void stop() {
        server.close();
        cluster.api().close();
        apiServer.stop(0);
        System.clearProperty(Config.KUBERNETES_KUBECONFIG_FILE);
    }

    @Test
    void thePagesOwnRequestSuspendsTheWorkload() throws IOException {
        assertThat(status("POST", url.getPath() + SUSPEND, host, origin)).isEqualTo(200);
        assertThat(patches).containsExactly("{\"spec\":{\"suspend\":true}}");
    }

    @Test
    void nothingIsServedWithoutTheToken() throws IOException {
        String wrong = "/" + "0".repeat(url.getPath().length() - 2) + "/";
        for (String path : List.of("/", "/main.js", "/api/stream", wrong, wrong + "api/usage")) {
            assertThat(status("GET", path, host)).as(path).isEqualTo(403);
        }
        assertThat(status("POST", wrong + SUSPEND, host, origin)).isEqualTo(403);
        assertThat(patches).isEmpty();
    }

    @Test
    void anotherHostOrOriginIsRefusedEvenWithTheToken() throws IOException {
        String details = url.getPath() + "api/workloads/ns/train";
        String suspend = url.getPath() + SUSPEND;
        assertThat(status("GET", details, "Host: localhost:8080")).isEqualTo(200);
        assertThat(List.of(
                        status("GET", details),
                        status("GET", details, "Host: localhost.example.invalid"),
                        status("GET", details, host, "Origin: http://example.invalid"),
                        status("POST", suspend, host),
                        status("POST", suspend, host, "Origin: null"),
                        status("POST", suspend, host, "Origin: http://127.0.0.1:1"),
                        status("POST", suspend, "Host: example.invalid", "Origin: http://example.invalid")))
                .containsOnly(403);
        assertThat(patches).isEmpty();
    }

    @Test
    void badRequestsChangeNothing() throws IOException {
        String base = url.getPath();
        assertThat(status("GET", base + SUSPEND, host)).isEqualTo(405);
        assertThat(status("POST", base + SUSPEND.replace("u1", "an-earlier-one"), host, origin))
                .isEqualTo(409);
        assertThat(status("POST", base + SUSPEND.replace("suspend", "delete"), host, origin))
                .isEqualTo(404);
        assertThat(status("POST", base + SUSPEND.replace("suspend", "checkpoint"), host, origin))
                .isEqualTo(400);
        assertThat(status("GET", base + "api/workloads/../train", host)).isEqualTo(400);
        assertThat(status("GET", base + "../Rows.class", host)).isEqualTo(404);
        assertThat(status("GET", base + "api/usage?by=colour", host)).isEqualTo(400);
        assertThat(patches).isEmpty();
    }

    @Test
    void theDetailsSayWhichButtonsWorkAndLeaveTheTemplateOut() throws IOException {
        String response = send("GET", url.getPath() + "api/workloads/ns/train", host);
        JsonNode details = Json.parse(response.substring(response.indexOf("\r\n\r\n")));

        assertThat(details.path("askedMiB").asLong()).isEqualTo(8192);
        assertThat(Json.strings(details.path("refusals"))).containsOnlyKeys("checkpoint");
        assertThat(response).doesNotContain("a-secret").contains("default-src 'none'");
    }

    @Test
    void eachRunHasItsOwnTokenAndABusyPortIsAnError() {
        try (DashboardServer second = serve(0)) {
            assertThat(URI.create(second.url()).getPath()).isNotEqualTo(url.getPath());
        }
        assertThatThrownBy(() -> serve(url.getPort()))
                .isInstanceOf(CliException.class)
                .hasMessageContaining("--port");
    }

    private DashboardServer serve(int port) {
        InstantSource clock = InstantSource.system();
        return new DashboardServer(
                port,
                new LiveTables(),
                new WorkloadApi(cluster, new WorkloadHistory(clock)),
                new UsageApi(new UsageReader(cluster), Optional.empty(), clock));
    }

    private int status(String method, String path, String... headers) throws IOException {
        return Integer.parseInt(send(method, path, headers).split(" ", 3)[1]);
    }

    /** The JDK's client does not let a caller choose the Host. */
    private String send(String method, String path, String... headers) throws IOException {
        try (Socket socket = new Socket(url.getHost(), url.getPort())) {
            String lines = Stream.of(headers).map(header -> header + "\r\n").collect(Collectors.joining());
            socket.getOutputStream()
                    .write((method + " " + path + " HTTP/1.1\r\n" + lines + "Connection: close\r\n\r\n")
                            .getBytes(StandardCharsets.UTF_8));
            return new String(socket.getInputStream().readAllBytes(), StandardCharsets.UTF_8);
        }
    }

    private void answer(HttpExchange exchange) throws IOException {
        try (exchange) {
            if (exchange.getRequestMethod().equals("PATCH")) {
                patches.add(new String(exchange.getRequestBody().readAllBytes(), StandardCharsets.UTF_8));
            }
            byte[] body = (exchange.getRequestURI().getPath().endsWith("/train") ? WORKLOAD : "{}")
                    .getBytes(StandardCharsets.UTF_8);
            exchange.sendResponseHeaders(200, body.length);
            exchange.getResponseBody().write(body);
        }
    }
}
