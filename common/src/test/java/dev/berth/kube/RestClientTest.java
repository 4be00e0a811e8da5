package dev.berth.kube;

import static java.nio.charset.StandardCharsets.UTF_8;
import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatExceptionOfType;
import static org.assertj.core.api.Assertions.assertThatIOException;

import com.fasterxml.jackson.annotation.JsonIgnoreProperties;
import com.fasterxml.jackson.databind.JsonNode;
import com.sun.net.httpserver.HttpExchange;
import com.sun.net.httpserver.HttpHandler;
import com.sun.net.httpserver.HttpServer;
import io.fabric8.kubernetes.api.model.Container;
import io.fabric8.kubernetes.client.Config;
import java.io.IOException;
import java.net.InetAddress;
import java.net.InetSocketAddress;
import java.nio.file.Files;
import java.nio.file.Path;
import java.time.Duration;
import java.util.List;
import java.util.Map;
import java.util.concurrent.CopyOnWriteArrayList;
import java.util.stream.Stream;
import org.junit.jupiter.api.AfterEach;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.io.TempDir;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.CsvSource;

class RestClientTest {
    private static final ApiRequest WRITE = ApiRequest.mergePatch("/object", Map.of("a", 1));

    private final List<String> seen = new CopyOnWriteArrayList<>();
    private HttpServer server;
    private RestClient client;

    @AfterEach
    void stop() {
        client.close();
        server.stop(0);
    }

    @Test
    void aRequestCarriesTheCredentialsAndItsBody() throws IOException {
        serve(Duration.ofSeconds(30), exchange -> {
            Stream.of("Authorization", "Impersonate-User", "Content-Type")
                    .forEach(name -> seen.addAll(exchange.getRequestHeaders().get(name)));
            seen.add(exchange.getRequestMethod());
            reply(exchange, 200, new String(exchange.getRequestBody().readAllBytes(), UTF_8));
        });

        assertThat(client.send(WRITE, JsonNode.class).path("a").asInt()).isOne();
        assertThat(seen).containsExactly("Bearer secret", "alice", "application/merge-patch+json", "PATCH");
    }

    @JsonIgnoreProperties("image")
    private interface WithoutImage {}

    @Test
    void aFieldThatIsLeftUnreadIsStillWritten() throws IOException {
        serve(
                Duration.ofSeconds(30),
                exchange -> reply(
                        exchange, 200, new String(exchange.getRequestBody().readAllBytes(), UTF_8)));
        Config config = Config.empty();
        config.setMasterUrl(client.server());
        Container container = new Container();
        container.setImage("pause");
        ApiRequest create = ApiRequest.create("/objects", container);

        try (RestClient skipping = new RestClient(config, Map.of(Container.class, WithoutImage.class))) {
            assertThat(skipping.send(create, JsonNode.class).path("image").asText())
                    .isEqualTo("pause");
            assertThat(skipping.send(create, Container.class).getImage()).isNull();
        }
    }

    @Test
    void aWriteWhoseAnswerIsLostIsNotSentAgain() throws IOException {
        serve(Duration.ofSeconds(30), exchange -> {
            seen.add(exchange.getRequestMethod());
            if (exchange.getRequestMethod().equals("GET")) {
                reply(exchange, 200, "{}");
            }
            exchange.close();
        });
        // OkHttp would repeat a request that fails on a connection which it has used before.
        assertThat(client.find("/object", JsonNode.class)).isPresent();

        assertFails(0);
        assertThat(seen).containsExactly("GET", "PATCH");
    }

    @Test
    void aRequestWhoseTokenHasExpiredIsSentAgainWithANewOne(@TempDir Path folder) throws IOException {
        serve(Duration.ofSeconds(30), exchange -> {
            boolean valid =
                    exchange.getRequestHeaders().getFirst("Authorization").equals("Bearer new");
            if (valid) {
                seen.add(exchange.getRequestMethod());
            }
            reply(exchange, valid ? 200 : 401, "{}");
        });
        String kubeconfig = """
                current-context: c
                contexts: [{name: c, context: {cluster: c, user: c}}]
                clusters: [{name: c, cluster: {server: "%s"}}]
                users: [{name: c, user: {token: %s}}]
                """;
        Path file = Files.writeString(folder.resolve("config"), kubeconfig.formatted(client.server(), "old"));
        try (RestClient renewing = new RestClient(Config.fromKubeconfig(file.toFile()), Map.of())) {
            Files.writeString(file, kubeconfig.formatted(client.server(), "new"));

            assertThat(renewing.send(WRITE, JsonNode.class).isObject()).isTrue();
            assertThat(seen).containsOnlyOnce("PATCH");
        }
    }

    @ParameterizedTest
    @CsvSource(delimiter = '|', textBlock = """
            409 | {"kind": "Status", "message": "changed"} | changed
            502 | <html>Bad gateway</html>                 | <html>Bad gateway</html>
            """)
    void aRefusalKeepsItsCodeAndItsMessage(int code, String body, String message) throws IOException {
        serve(Duration.ofSeconds(30), exchange -> reply(exchange, code, body));

        assertThat(assertFails(code).message()).isEqualTo(message);
    }

    @Test
    void aServerThatNeverAnswersFailsEveryKindOfRequest() throws IOException {
        serve(Duration.ofMillis(100), _ -> {});

        assertFails(0);
        assertThatIOException().isThrownBy(() -> client.list("/objects", false));
        assertThatIOException().isThrownBy(() -> client.watch("/objects", Duration.ofHours(1)));
    }

    private ApiException assertFails(int code) {
        return assertThatExceptionOfType(ApiException.class)
                .isThrownBy(() -> client.send(WRITE, JsonNode.class))
                .matches(failure -> failure.code() == code)
                .actual();
    }

    private void serve(Duration timeout, HttpHandler handler) throws IOException {
        server = HttpServer.create(new InetSocketAddress(InetAddress.getByName("127.0.0.1"), 0), 0);
        server.createContext("/", handler);
        server.start();
        Config config = Config.empty();
        config.setMasterUrl("http://127.0.0.1:" + server.getAddress().getPort());
        config.setOauthToken("secret");
        config.setImpersonateUsername("alice");
        config.setRequestTimeout((int) timeout.toMillis());
        client = new RestClient(config, Map.of());
    }

    private static void reply(HttpExchange exchange, int code, String body) throws IOException {
        try (exchange) {
            exchange.sendResponseHeaders(code, 0);
            exchange.getResponseBody().write(body.getBytes(UTF_8));
        }
    }
}
