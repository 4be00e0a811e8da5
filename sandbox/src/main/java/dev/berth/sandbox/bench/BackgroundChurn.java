package dev.berth.sandbox.bench;

import dev.berth.sandbox.cluster.Startup;
import dev.berth.sandbox.home.SandboxDir;
import dev.berth.sandbox.process.Daemon;
import io.fabric8.kubernetes.api.model.NamespaceBuilder;
import java.time.Duration;
import java.util.ArrayList;
import java.util.List;
import java.util.concurrent.CompletableFuture;
import java.util.concurrent.atomic.AtomicInteger;
import java.util.concurrent.locks.LockSupport;

/** Creates and deletes pods and PersistentVolumeClaims that have nothing to do with Berth, at a steady rate. */
final class BackgroundChurn implements AutoCloseable {
    private static final String NAMESPACE = "churn";
    private static final String PODS = "/api/v1/namespaces/" + NAMESPACE + "/pods";
    private static final String CLAIMS = "/api/v1/namespaces/" + NAMESPACE + "/persistentvolumeclaims";
    private static final Duration LIFETIME = Duration.ofSeconds(5);

    /** Several clients take turns, so that a slow response does not lower the rate. */
    private static final int CLIENTS = 5;

    private final SandboxDir dir;
    private final List<String> nodes;
    private final int perSecond;
    private final long startNs = System.nanoTime();
    private final AtomicInteger created = new AtomicInteger();
    private final List<CompletableFuture<Void>> clients = new ArrayList<>();
    private volatile boolean stopped;

    private BackgroundChurn(SandboxDir dir, int perSecond) {
        this.dir = dir;
        this.nodes = dir.shape().nodeNames();
        this.perSecond = perSecond;
    }

    /** Returns once deletions have begun too. A rate of 0 does nothing. */
    static BackgroundChurn start(TemporarySandbox sandbox, int perSecond) throws InterruptedException {
        if (perSecond == 0) {
            return new BackgroundChurn(sandbox.dir(), 0);
        }
        createNamespace(sandbox);
        BackgroundChurn churn = new BackgroundChurn(sandbox.dir(), perSecond);
        for (int client = 0; client < CLIENTS; client++) {
            int first = client;
            churn.clients.add(CompletableFuture.runAsync(
                    () -> churn.runClient(first),
                    task -> Thread.ofPlatform().daemon().start(task)));
        }
        Thread.sleep(LIFETIME);
        return churn;
    }

    /** How many pods, and as many claims, were really created each second. */
    double measuredPerSecond() {
        return Timings.tenths(created.get() / ((System.nanoTime() - startNs) / 1e9));
    }

    /** Throws if a client has failed, because the load was then lower than stated. */
    @Override
    public void close() {
        stopped = true;
        clients.forEach(CompletableFuture::join);
    }

    private static void createNamespace(TemporarySandbox sandbox) {
        sandbox.client()
                .resource(new NamespaceBuilder()
                        .withNewMetadata()
                        .withName(NAMESPACE)
                        .endMetadata()
                        .build())
                .create();
        var account = sandbox.client().serviceAccounts().inNamespace(NAMESPACE).withName("default");
        new Startup()
                .waitFor(
                        "the service account of the namespace " + NAMESPACE,
                        new Daemon(sandbox.dir(), "controller-manager"),
                        () -> account.get() != null);
    }

    /** The number of living objects is a multiple of the number of clients, so each deletes only what it created. */
    private void runClient(int first) {
        long living = Math.ceilDiv(perSecond * LIFETIME.toSeconds(), CLIENTS) * CLIENTS;
        try (ApiConnection connection = ApiConnection.open(dir)) {
            for (long turn = first; !stopped; turn += CLIENTS) {
                LockSupport.parkNanos(startNs + Duration.ofSeconds(turn).toNanos() / perSecond - System.nanoTime());
                connection.send("POST", PODS, pod(turn));
                connection.send("POST", CLAIMS, claim(turn));
                created.incrementAndGet();
                if (turn >= living) {
                    connection.send("DELETE", PODS + "/churn-" + (turn - living), "");
                    connection.send("DELETE", CLAIMS + "/churn-" + (turn - living), "");
                }
            }
        }
    }

    private String pod(long turn) {
        return """
                {"metadata": {"name": "churn-%s"},
                 "spec": {"nodeName": "%s", "containers": [{"name": "main", "image": "example.invalid/idle",
                                                            "resources": {"requests": {"cpu": "100m"}}}]}}
                """.formatted(turn, nodes.get(Math.floorMod(turn, nodes.size())));
    }

    private static String claim(long turn) {
        return """
                {"metadata": {"name": "churn-%s"},
                 "spec": {"accessModes": ["ReadWriteOnce"], "resources": {"requests": {"storage": "1Gi"}}}}
                """.formatted(turn);
    }
}
