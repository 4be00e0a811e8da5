package dev.berth.sandbox.bench;

import com.fasterxml.jackson.databind.JsonNode;
import dev.berth.sandbox.SandboxException;
import dev.berth.sandbox.home.JsonFiles;
import dev.berth.sandbox.home.SandboxDir;
import java.io.IOException;
import java.time.Duration;
import java.util.Map;
import java.util.concurrent.CompletableFuture;
import java.util.concurrent.CompletionException;
import java.util.concurrent.ConcurrentHashMap;
import java.util.concurrent.TimeUnit;

/** Notes when a watch first shows each pod as bound, on {@link System#nanoTime}. A pod that has an owner goes by its owner's name. */
final class BindingWatch implements AutoCloseable {
    private static final Duration TIMEOUT = Duration.ofMinutes(2);

    private final Map<String, CompletableFuture<Long>> byName = new ConcurrentHashMap<>();
    private final CompletableFuture<Long> watchFailure = new CompletableFuture<>();
    private final ApiConnection connection;
    private String resourceVersion;

    private BindingWatch(ApiConnection connection) {
        this.connection = connection;
        resourceVersion = JsonFiles.parse(connection.send("GET", PodCreator.PODS + "?limit=1", ""), JsonNode.class)
                .at("/metadata/resourceVersion")
                .asText();
    }

    static BindingWatch watch(SandboxDir dir) {
        BindingWatch bindings = new BindingWatch(ApiConnection.open(dir));
        Thread.ofPlatform().daemon().start(bindings::follow);
        return bindings;
    }

    /** Waits for the pod to be bound, and says when it was. */
    long nanos(String pod) {
        try {
            return of(pod).applyToEither(watchFailure, nanos -> nanos)
                    .orTimeout(TIMEOUT.toSeconds(), TimeUnit.SECONDS)
                    .join();
        } catch (CompletionException e) {
            throw new SandboxException("the pod " + pod + " was not seen to be bound: " + e.getCause(), e);
        }
    }

    @Override
    public void close() {
        connection.close();
    }

    /** The API server ends a watch that is old or slow. It then starts again from the last binding. */
    private void follow() {
        try {
            while (true) {
                connection.watch(PodCreator.PODS + "?watch=1&resourceVersion=" + resourceVersion, this::note);
            }
        } catch (IOException | RuntimeException e) {
            watchFailure.completeExceptionally(e);
        }
    }

    /** The events before a binding are not parsed, because that would take CPU from the pod that is being timed. */
    private void note(String line) {
        long arrivedNs = System.nanoTime();
        if (line.startsWith("{\"type\":\"ERROR\"")) {
            throw new SandboxException("the watch failed: " + line);
        }
        if (!line.contains("\"nodeName\":")) {
            return;
        }
        JsonNode pod = JsonFiles.parse(line, JsonNode.class).path("object");
        resourceVersion = pod.at("/metadata/resourceVersion").asText();
        if (pod.path("spec").has("nodeName")) {
            String name = pod.at("/metadata/name").asText();
            of(pod.at("/metadata/ownerReferences/0/name").asText(name)).complete(arrivedNs);
        }
    }

    private CompletableFuture<Long> of(String pod) {
        return byName.computeIfAbsent(pod, _ -> new CompletableFuture<>());
    }
}
