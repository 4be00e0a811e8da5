package dev.berth.kube;

import static java.nio.charset.StandardCharsets.UTF_8;
import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatIOException;

import com.sun.net.httpserver.HttpServer;
import dev.berth.api.GpuWorkload;
import io.fabric8.kubernetes.client.Config;
import java.io.ByteArrayInputStream;
import java.io.IOException;
import java.io.InputStream;
import java.net.InetAddress;
import java.net.InetSocketAddress;
import java.util.ArrayList;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import java.util.concurrent.CompletableFuture;
import org.junit.jupiter.api.Test;

class ObjectDecoderTest {
    private static final String START =
            "{\"metadata\": {\"resourceVersion\": \"9\", \"continue\": \"c\"}, \"items\": [";

    private final ObjectDecoder<GpuWorkload> decoder =
            new RestClient(Config.empty(), Map.of()).decoder(GpuWorkload.class);
    private final List<ObjectDecoder.Item<GpuWorkload>> items = new ArrayList<>();

    @Test
    void eachItemIsPassedOnBeforeTheServerSendsTheNext() throws Exception {
        CompletableFuture<Void> firstRead = new CompletableFuture<>();
        HttpServer server = HttpServer.create(new InetSocketAddress(InetAddress.getByName("127.0.0.1"), 0), 1);
        server.createContext("/", exchange -> {
            try (exchange) {
                exchange.sendResponseHeaders(200, 0);
                String large = "{\"template\": {\"spec\": \"" + "x".repeat(1 << 20) + "\"}}";
                exchange.getResponseBody().write((START + workload("first", large) + ",").getBytes(UTF_8));
                exchange.getResponseBody().flush();
                firstRead.join();
                exchange.getResponseBody().write((workload("second", large) + "]}").getBytes(UTF_8));
            }
        });
        server.start();
        Config config = Config.empty();
        config.setMasterUrl("http://127.0.0.1:" + server.getAddress().getPort());
        try (RestClient client = new RestClient(config, Map.of());
                InputStream body = client.list("/", false)) {
            ObjectDecoder.Page page = decoder.list(body, item -> {
                items.add(item);
                firstRead.complete(null);
            });

            assertThat(page).isEqualTo(new ObjectDecoder.Page("9", "c"));
            assertThat(items).extracting(ObjectDecoder.Item::key).containsExactly("ns/first", "ns/second");
        } finally {
            firstRead.complete(null);
            server.stop(0);
        }
    }

    @Test
    void anEventIsReadOnlyIfItsVersionIsNotKnown() throws IOException {
        String event = """
            {"type": "MODIFIED", "object": {"metadata": {"name": "a", "resourceVersion": "%s"}, "spec": {"priority": %s}}}""";
        GpuWorkload written =
                decoder.event(event.formatted(7, 1)).item().object().orElseThrow();
        ObjectDecoder<GpuWorkload> reusing = decoder.reusing(meta ->
                Optional.of(written).filter(_ -> meta.getResourceVersion().equals("7")));

        assertThat(reusing.event(event.formatted(7, 1)).item().object()).containsSame(written);
        assertThat(reusing.event(event.formatted(8, 2))
                        .item()
                        .object()
                        .orElseThrow()
                        .getSpec()
                        .priority())
                .isEqualTo(2);
    }

    @Test
    void anObjectThatCannotBeReadOrIsDeeplyNestedSpoilsNoOther() throws IOException {
        String deep = "{\"template\": {\"spec\": " + "[".repeat(9000) + "]".repeat(9000) + "}}";

        list(START + workload("bad", "{\"priority\": {}}") + "," + workload("deep", deep) + "," + workload("good", "{}")
                + "]}");

        assertThat(items)
                .extracting(item -> item.key() + " " + item.object().isPresent())
                .containsExactly("ns/bad false", "ns/deep true", "ns/good true");
    }

    @Test
    void aSkippedFieldIsNotReadAndItsNeighboursAre() throws IOException {
        String body = START + workload("a", "{\"priority\": {\"not\": [\"a number\"]}, \"gpus\": 2}") + "]}";

        decoder.without("spec.priority").list(new ByteArrayInputStream(body.getBytes(UTF_8)), items::add);

        assertThat(items.getFirst().object().orElseThrow().getSpec().gpus()).isEqualTo(2);
    }

    @Test
    void aListThatBreaksOffAnywhereFails() {
        String whole = START + workload("a", "{}") + "," + workload("b", "{}") + "]}";

        for (int length = 0; length < whole.length(); length++) {
            String cut = whole.substring(0, length);
            assertThatIOException().as(cut).isThrownBy(() -> list(cut));
        }
    }

    @Test
    void aBookmarkGivesItsVersionAndAnErrorNone() throws IOException {
        assertThat(decoder.event("{\"type\": \"BOOKMARK\", \"object\": {\"metadata\": {\"resourceVersion\": \"7\"}}}")
                        .item()
                        .version())
                .isEqualTo("7");
        assertThat(decoder.event(
                                "{\"type\": \"ERROR\", \"object\": {\"kind\": \"Status\", \"status\": \"Failure\", \"code\": 410}}")
                        .item()
                        .version())
                .isEmpty();
    }

    private void list(String body) throws IOException {
        decoder.list(new ByteArrayInputStream(body.getBytes(UTF_8)), items::add);
    }

    private static String workload(String name, String spec) {
        return "{\"metadata\": {\"namespace\": \"ns\", \"name\": \"%s\", \"resourceVersion\": \"1\"}, \"spec\": %s}"
                .formatted(name, spec);
    }
}
