package dev.berth.kube;

import static java.nio.charset.StandardCharsets.UTF_8;
import static org.assertj.core.api.Assertions.assertThat;

import com.sun.net.httpserver.HttpExchange;
import com.sun.net.httpserver.HttpServer;
import dev.berth.api.GpuWorkload;
import io.fabric8.kubernetes.client.Config;
import java.io.IOException;
import java.io.OutputStream;
import java.net.InetAddress;
import java.net.InetSocketAddress;
import java.util.List;
import java.util.Map;
import java.util.Objects;
import java.util.Optional;
import java.util.concurrent.CompletableFuture;
import java.util.concurrent.CopyOnWriteArrayList;
import java.util.concurrent.TimeUnit;
import java.util.function.Supplier;
import java.util.zip.GZIPOutputStream;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.CsvSource;

/** A small fake stands in for the API server. It serves a list of two pages, and at most one watch. */
class ReflectorTest implements Reflector.Store<GpuWorkload> {
    private final List<String> lists = new CopyOnWriteArrayList<>();
    private final List<String> changes = new CopyOnWriteArrayList<>();

    private final CompletableFuture<Void> listedAgain = new CompletableFuture<>();
    private volatile String events;

    @Test
    void aWatchAppliesEachEventThatCanBeReadAndAnErrorLeadsToANewList() throws Exception {
        events = """
                {"type": "DELETED", "object": {"metadata": {"namespace": "ns", "name": "a", "resourceVersion": "10"}}}
                {"type": "MODIFIED", "object": {"metadata": {"namespace": "ns", "name": "b", "resourceVersion": "11"}, "spec": {"gpus": {}}}}
                {"object": {"metadata": {"namespace": "ns", "name": "c", "resourceVersion": "12"}}, "type": "ADDED"}
                {"type": "ERROR", "object": {"kind": "Status", "code": 410}}
                """;
        HttpServer server = HttpServer.create(new InetSocketAddress(InetAddress.getByName("127.0.0.1"), 0), 0);
        server.createContext("/", this::answer);
        server.start();
        Config config = Config.empty();
        config.setMasterUrl("http://127.0.0.1:" + server.getAddress().getPort());
        try (RestClient client = new RestClient(config, Map.of());
                Reflector<GpuWorkload> reflector =
                        new Reflector<>(client, client.decoder(GpuWorkload.class), () -> Optional.of("/w"), this)) {
            reflector.start();
            listedAgain.get(30, TimeUnit.SECONDS);

            assertThat(changes).containsExactly("+ns/a", "+ns/b", "-ns/a", "+ns/c", "+ns/b", "-ns/c", "+ns/a");
        } finally {
            server.stop(0);
        }
    }

    @ParameterizedTest
    @CsvSource({
        "true, gzip limit=500&resourceVersion=0, gzip limit=500&continue=next",
        "false, identity limit=500&continue=, identity limit=500&continue=next"
    })
    void onlyAReflectorForDisplayStartsFromTheCache(boolean forDisplay, String first, String second) throws Exception {
        HttpServer server = HttpServer.create(new InetSocketAddress(InetAddress.getByName("127.0.0.1"), 0), 0);
        server.createContext("/", this::answer);
        server.start();
        Config config = Config.empty();
        config.setMasterUrl("http://127.0.0.1:" + server.getAddress().getPort());

        Supplier<Optional<String>> path = () -> Optional.of("/gpuworkloads");
        try (RestClient client = new RestClient(config, Map.of());
                Reflector<GpuWorkload> reflector = forDisplay
                        ? Reflector.forDisplay(client, client.decoder(GpuWorkload.class), path, this)
                        : new Reflector<>(client, client.decoder(GpuWorkload.class), path, this)) {
            reflector.start().get(30, TimeUnit.SECONDS);

            assertThat(changes).containsExactly("+ns/a", "+ns/b");
            assertThat(lists).containsExactly(first, second);
        } finally {
            server.stop(0);
        }
    }

    @Override
    public void put(String key, GpuWorkload object) {
        changes.add("+" + key);
        if (changes.contains("-ns/c")) {
            listedAgain.complete(null);
        }
    }

    @Override
    public void remove(String key) {
        changes.add("-" + key);
    }

    private void answer(HttpExchange exchange) throws IOException {
        try (exchange) {
            String query = exchange.getRequestURI().getQuery();
            if (query.contains("watch")) {
                String body = events;
                events = null;
                exchange.sendResponseHeaders(body == null ? 503 : 200, 0);
                exchange.getResponseBody().write(Objects.toString(body, "").getBytes(UTF_8));
                return;
            }
            String encoding = exchange.getRequestHeaders().getFirst("Accept-Encoding");
            lists.add(encoding + " " + query);
            boolean last = query.endsWith("next");
            String page = """
                    {"metadata": {"resourceVersion": "9", "continue": "%s"},
                     "items": [{"metadata": {"namespace": "ns", "name": "%s", "resourceVersion": "1"}}]}""".formatted(last ? "" : "next", last ? "b" : "a");
            exchange.getResponseHeaders().set("Content-Encoding", encoding);
            exchange.sendResponseHeaders(200, 0);
            try (OutputStream body = encoding.equals("gzip")
                    ? new GZIPOutputStream(exchange.getResponseBody())
                    : exchange.getResponseBody()) {
                body.write(page.getBytes(UTF_8));
            }
        }
    }
}
