package dev.berth.sandbox.bench;

import dev.berth.api.Names;
import dev.berth.sandbox.SandboxException;
import dev.berth.sandbox.home.SandboxDir;
import java.time.Duration;
import java.util.ArrayList;
import java.util.List;
import java.util.concurrent.CompletableFuture;
import java.util.concurrent.ExecutorService;
import java.util.concurrent.Executors;
import java.util.concurrent.atomic.AtomicInteger;
import java.util.function.ObjIntConsumer;
import java.util.stream.IntStream;

/**
 * Creates pods that run no process, and times their way to a node.
 *
 * @param throughBerth whether the pods ask Berth for GPU memory, or go to kube-scheduler directly
 */
record PodCreator(SandboxDir dir, BindingWatch bindings, boolean throughBerth) {
    static final String PODS = "/api/v1/namespaces/default/pods";

    /** How many of these pods fit on a T4. */
    static final int PODS_PER_GPU = 7;

    private static final int CLIENTS = 8;
    private static final Duration GAP = Duration.ofMillis(50);
    private static final Duration DRY_RUN_GAP = Duration.ofMillis(20);

    /** Times each pod from just before its creation to its binding. The first {@code warmUp} pods are not counted. */
    Timings oneByOne(String prefix, int warmUp, int samples) throws InterruptedException {
        List<Double> millis = new ArrayList<>();
        try (ApiConnection connection = ApiConnection.open(dir)) {
            for (int pod = 0; pod < warmUp + samples; pod++) {
                long start = System.nanoTime();
                create(connection, PODS, prefix + pod);
                millis.add((bindings.nanos(prefix + pod) - start) / 1e6);
                Thread.sleep(GAP);
            }
        }
        return Timings.of(millis.subList(warmUp, millis.size()));
    }

    /** Times creations that pass through the webhook but are not stored. The first {@code warmUp} are not counted. */
    Timings dryRuns(int warmUp, int samples) throws InterruptedException {
        List<Double> millis = new ArrayList<>();
        try (ApiConnection connection = ApiConnection.open(dir)) {
            for (int pod = 0; pod < warmUp + samples; pod++) {
                long start = System.nanoTime();
                create(connection, PODS + "?dryRun=All", "dry-run-" + pod);
                millis.add((System.nanoTime() - start) / 1e6);
                Thread.sleep(DRY_RUN_GAP);
            }
        }
        return Timings.of(millis.subList(warmUp, millis.size()));
    }

    /** Returns pods per second, from the first creation to the last binding. */
    double burst(String prefix, int pods) {
        long start = System.nanoTime();
        inParallel(dir, pods, (connection, pod) -> create(connection, PODS, prefix + pod));
        long end = IntStream.range(0, pods)
                .mapToLong(pod -> bindings.nanos(prefix + pod))
                .max()
                .orElseThrow();
        return Timings.tenths(pods / ((end - start) / 1e9));
    }

    /** Shares out the numbers below {@code count} among the clients, each of which has its own connection. */
    static void inParallel(SandboxDir dir, int count, ObjIntConsumer<ApiConnection> request) {
        AtomicInteger next = new AtomicInteger();
        Runnable client = () -> {
            try (ApiConnection connection = ApiConnection.open(dir)) {
                for (int index = next.getAndIncrement(); index < count; index = next.getAndIncrement()) {
                    request.accept(connection, index);
                }
            }
        };
        try (ExecutorService threads = Executors.newFixedThreadPool(CLIENTS)) {
            IntStream.range(0, CLIENTS)
                    .mapToObj(_ -> CompletableFuture.runAsync(client, threads))
                    .toList()
                    .forEach(CompletableFuture::join);
        }
    }

    private void create(ApiConnection connection, String path, String name) {
        String annotations = throughBerth ? "\"berth.dev/vram\": \"2Gi\"" : "";
        String created = connection.send("POST", path, """
                {"metadata": {"name": "%s", "annotations": {%s}},
                 "spec": {"containers": [{"name": "main", "image": "example.invalid/idle",
                                          "resources": {"requests": {"cpu": "100m"}}}]}}
                """.formatted(name, annotations));
        if (throughBerth && !created.contains('"' + Names.SCHEDULING_GATE + '"')) {
            throw new SandboxException("Berth did not gate the pod " + name + ", so its time would mean nothing");
        }
    }
}
