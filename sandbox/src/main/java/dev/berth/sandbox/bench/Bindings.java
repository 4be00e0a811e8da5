package dev.berth.sandbox.bench;

import dev.berth.sandbox.SandboxException;
import io.fabric8.kubernetes.api.model.OwnerReference;
import io.fabric8.kubernetes.api.model.Pod;
import io.fabric8.kubernetes.client.KubernetesClient;
import io.fabric8.kubernetes.client.Watch;
import io.fabric8.kubernetes.client.Watcher;
import io.fabric8.kubernetes.client.WatcherException;
import java.time.Duration;
import java.util.Map;
import java.util.concurrent.CompletableFuture;
import java.util.concurrent.CompletionException;
import java.util.concurrent.ConcurrentHashMap;
import java.util.concurrent.TimeUnit;

/** Notes when a watch first shows each pod as bound, on {@link System#nanoTime}. A pod that has an owner goes by its owner's name. */
final class Bindings implements AutoCloseable {
    private static final Duration PATIENCE = Duration.ofMinutes(2);

    private final Map<String, CompletableFuture<Long>> byName = new ConcurrentHashMap<>();
    private final Watch watch;

    Bindings(KubernetesClient client) {
        watch = client.pods()
                .withoutField("spec.nodeName", "")
                .withResourceVersion(client.pods().list().getMetadata().getResourceVersion())
                .watch(new Watcher<>() {
                    @Override
                    public void eventReceived(Watcher.Action action, Pod pod) {
                        if (pod.getSpec().getNodeName() != null) {
                            of(pod.getMetadata().getOwnerReferences().stream()
                                            .map(OwnerReference::getName)
                                            .findFirst()
                                            .orElse(pod.getMetadata().getName()))
                                    .complete(System.nanoTime());
                        }
                    }

                    @Override
                    public void onClose(WatcherException cause) {
                        byName.values().forEach(binding -> binding.completeExceptionally(cause));
                    }
                });
    }

    /** Waits for the pod to be bound, and says when it was. */
    long nanos(String pod) {
        try {
            return of(pod).orTimeout(PATIENCE.toSeconds(), TimeUnit.SECONDS).join();
        } catch (CompletionException e) {
            throw new SandboxException("the pod " + pod + " was not seen to be bound: " + e.getCause(), e);
        }
    }

    @Override
    public void close() {
        watch.close();
    }

    private CompletableFuture<Long> of(String pod) {
        return byName.computeIfAbsent(pod, _ -> new CompletableFuture<>());
    }
}
