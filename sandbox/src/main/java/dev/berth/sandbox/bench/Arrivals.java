package dev.berth.sandbox.bench;

import io.fabric8.kubernetes.client.KubernetesClient;
import java.time.Duration;
import java.util.ArrayList;
import java.util.List;
import java.util.concurrent.CompletableFuture;
import java.util.concurrent.ExecutorService;
import java.util.concurrent.Executors;
import java.util.function.IntConsumer;
import java.util.stream.IntStream;

/** Creates pods that run no process, alone and in crowds, and times their way to a node. Without Berth the annotation means nothing. */
record Arrivals(KubernetesClient client, Bindings bindings, String vram) {
    private static final int CLIENTS = 16;
    private static final Duration GAP = Duration.ofMillis(200);
    private static final Duration REST = Duration.ofSeconds(10);

    /** One after another, untimed, and then a rest for the work that they have left. */
    void warmUp(String prefix, int pods) throws InterruptedException {
        for (int pod = 0; pod < pods; pod++) {
            create(prefix + pod);
            bindings.nanos(prefix + pod);
        }
        Thread.sleep(REST);
    }

    /** From just before each pod's creation to its binding. */
    Timings oneByOne(String prefix, int pods) throws InterruptedException {
        List<Double> millis = new ArrayList<>();
        for (int pod = 0; pod < pods; pod++) {
            long start = System.nanoTime();
            create(prefix + pod);
            millis.add((bindings.nanos(prefix + pod) - start) / 1e6);
            Thread.sleep(GAP);
        }
        return Timings.of(millis);
    }

    /** Pods a second, from the first creation to the last binding. */
    double burst(String prefix, int pods) {
        long start = System.nanoTime();
        sideBySide(pods, pod -> create(prefix + pod));
        long end = IntStream.range(0, pods)
                .mapToLong(pod -> bindings.nanos(prefix + pod))
                .max()
                .orElseThrow();
        return Timings.tenths(pods / ((end - start) / 1e9));
    }

    static void sideBySide(int count, IntConsumer task) {
        try (ExecutorService clients = Executors.newFixedThreadPool(CLIENTS)) {
            IntStream.range(0, count)
                    .mapToObj(index -> CompletableFuture.runAsync(() -> task.accept(index), clients))
                    .toList()
                    .forEach(CompletableFuture::join);
        }
    }

    void create(String name) {
        client.raw("/api/v1/namespaces/default/pods", "POST", """
                {"apiVersion": "v1", "kind": "Pod",
                 "metadata": {"name": "%s", "annotations": {"berth.dev/vram": "%s"}},
                 "spec": {"containers": [{"name": "main", "image": "example.invalid/idle",
                                          "resources": {"requests": {"cpu": "100m", "memory": "128Mi"}}}]}}
                """.formatted(name, vram));
    }
}
