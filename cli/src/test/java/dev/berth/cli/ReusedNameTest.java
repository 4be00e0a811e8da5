package dev.berth.cli;

import static java.nio.charset.StandardCharsets.UTF_8;
import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatThrownBy;

import com.sun.net.httpserver.HttpExchange;
import com.sun.net.httpserver.HttpServer;
import dev.berth.cli.kube.ApiClient;
import dev.berth.cli.kube.BerthClient;
import dev.berth.cli.kube.Connection;
import dev.berth.cli.model.WorkloadView;
import io.fabric8.kubernetes.client.Config;
import java.io.IOException;
import java.net.InetAddress;
import java.net.InetSocketAddress;
import java.nio.file.Files;
import java.nio.file.Path;
import java.time.Duration;
import java.util.Map;
import java.util.Optional;
import java.util.concurrent.ConcurrentSkipListMap;
import java.util.stream.Collectors;
import org.junit.jupiter.api.AfterEach;
import org.junit.jupiter.api.BeforeEach;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.io.TempDir;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.ValueSource;

/** The pod db-0 had the UID "old" and comes back with the UID "new". A small fake stands in for the API server. */
class ReusedNameTest {
    private static final String WORKLOADS = BerthClient.workloadsPath("ns");
    private static final String POD = BerthClient.podsPath("ns") + "/db-0";

    private final Map<String, String> objects = new ConcurrentSkipListMap<>();
    private volatile Runnable afterList = () -> {};
    private HttpServer server;
    private BerthClient cluster;

    @BeforeEach
    void start(@TempDir Path folder) throws IOException {
        server = HttpServer.create(new InetSocketAddress(InetAddress.getLoopbackAddress(), 0), 0);
        server.createContext("/", this::answer);
        server.start();
        Path kubeconfig = Files.writeString(
                folder.resolve("kubeconfig"), """
                current-context: fake
                clusters: [{name: fake, cluster: {server: "http://127.0.0.1:%s"}}]
                contexts: [{name: fake, context: {cluster: fake}}]
                """.formatted(server.getAddress().getPort()));
        Connection connection =
                new Connection(Optional.of(kubeconfig), Optional.empty(), Optional.empty(), Duration.ofSeconds(20));
        cluster = new BerthClient(new ApiClient(connection, _ -> {}), "ns");
    }

    @AfterEach
    void stop() {
        cluster.api().close();
        server.stop(0);
        System.clearProperty(Config.KUBERNETES_KUBECONFIG_FILE);
    }

    @ParameterizedTest
    @ValueSource(strings = {"db-0", "pod/db-0", "gw/db-0"})
    void theLivingPodIsFoundWhileTheOldMirrorHoldsItsName(String typed) {
        mirror("db-0", "old", "Checkpointing");
        mirror("db-0-new", "new", "Queued");
        pod("new");

        assertThat(cluster.workload(typed).podUid()).contains("new");
    }

    @Test
    void aMirrorThatIsLateIsAwaited() {
        mirror("db-0", "old", "Failed");
        pod("new");
        afterList = () -> mirror("db-0", "new", "Queued");

        assertThat(cluster.workload("db-0").podUid()).contains("new");
    }

    @Test
    void theOldMirrorNeverAnswersForALivingPod() {
        mirror("db-0", "old", "Failed");
        pod("new");

        assertThatThrownBy(() -> cluster.workload("db-0")).hasMessageContaining("has no GpuWorkload yet");
    }

    @Test
    void withNoPodToReadTheUnfinishedMirrorWins() {
        mirror("db-0", "old", "Failed");
        assertThat(cluster.workload("db-0").podUid()).contains("old");

        mirror("db-0-new", "new", "Running");
        assertThat(cluster.workload("db-0").podUid()).contains("new");
    }

    @Test
    void aMirrorIsFollowedToItsNewName() {
        mirror("db-0", "old", "Checkpointing");
        pod("old");
        WorkloadView asked = cluster.workload("db-0");

        mirror("db-0-old", "old", "Failed");
        mirror("db-0", "new", "Queued");
        pod("new");

        assertThat(cluster.reread(asked).name()).isEqualTo("db-0-old");
        assertThat(cluster.workload("db-0-old").podUid()).contains("old");
    }

    private void mirror(String name, String podUid, String state) {
        objects.put(WORKLOADS + "/" + name, """
                {"metadata": {"namespace": "ns", "name": "%1$s", "uid": "%1$s/%2$s", "labels": {"berth.dev/mirror-of": "%2$s"},
                              "creationTimestamp": "2026-01-01T00:00:00Z"},
                 "status": {"state": "%3$s", "podName": "db-0", "podUid": "%2$s"}}""".formatted(name, podUid, state));
    }

    private void pod(String uid) {
        objects.put(POD, """
                {"metadata": {"uid": "%s", "annotations": {"berth.dev/vram": "1Gi"}}}""".formatted(uid));
    }

    private void answer(HttpExchange exchange) throws IOException {
        String path = exchange.getRequestURI().getPath();
        String found = path.equals(WORKLOADS) ? list(exchange.getRequestURI().getQuery()) : objects.get(path);
        byte[] body = (found == null ? "{\"details\": {\"name\": \"missing\"}}" : found).getBytes(UTF_8);
        exchange.sendResponseHeaders(found == null ? 404 : 200, body.length);
        exchange.getResponseBody().write(body);
        exchange.close();
    }

    private String list(String query) {
        String label = query == null
                ? "mirror-of"
                : query.replace("labelSelector=", "").replace("=", "\": \"");
        String items = objects.values().stream()
                .filter(object -> object.contains(label))
                .collect(Collectors.joining(",", "{\"items\": [", "]}"));
        afterList.run();
        return items;
    }
}
