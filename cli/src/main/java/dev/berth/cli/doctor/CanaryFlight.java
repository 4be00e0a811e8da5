package dev.berth.cli.doctor;

import dev.berth.cli.kube.Api;
import dev.berth.cli.kube.Cluster;
import dev.berth.cli.model.CliException;
import dev.berth.cli.model.Workload;
import dev.berth.cli.shell.Polling;
import java.time.Duration;
import java.time.Instant;
import java.util.List;
import java.util.Optional;
import java.util.Set;
import java.util.UUID;
import java.util.concurrent.ConcurrentHashMap;
import java.util.function.Consumer;

/** Runs canaries, and removes them and their mirrors however the command ends. */
final class CanaryFlight {
    private static final int AT_ONCE = 16;
    private static final Duration ABANDONED_AFTER = Duration.ofHours(1);

    private final Api api;
    private final String namespace;
    private final Canary canary;
    private final Duration timeout;
    private final Consumer<String> remarks;
    private final Set<String> aloft = ConcurrentHashMap.newKeySet();
    private boolean exiting;

    CanaryFlight(Api api, String namespace, Canary canary, Duration timeout, Consumer<String> remarks) {
        this.api = api;
        this.namespace = namespace;
        this.canary = canary;
        this.timeout = timeout;
        this.remarks = remarks;
    }

    void fly(List<String> nodes, Consumer<Finding> findings) {
        removeAbandoned();
        Runtime.getRuntime().addShutdownHook(new Thread(this::removeAll));
        nodes.stream()
                .gather(java.util.stream.Gatherers.mapConcurrent(AT_ONCE, this::visit))
                .forEachOrdered(findings);
    }

    private Finding visit(String node) {
        String name = "berth-canary-" + UUID.randomUUID().toString().substring(0, 8);
        try {
            launch(name, node);
            return Polling.until(
                            timeout,
                            () -> Canary.verdict(node, api.find(podPath(name)), mirror(name)),
                            Optional::isPresent)
                    .orElseGet(() -> Canary.timedOut(node, timeout, mirror(name)));
        } catch (CliException e) {
            return Finding.fail(Canary.check(node), e.getMessage(), "Mend that, and run doctor again.");
        } finally {
            remove(name);
        }
    }

    /** Synchronised with {@link #removeAll}, so that no pod is created behind its back. */
    private synchronized void launch(String name, String node) {
        if (exiting) {
            throw new CliException("interrupted");
        }
        aloft.add(name);
        api.create(Cluster.podsPath(namespace), canary.pod(name, Optional.of(node), timeout));
    }

    private synchronized void removeAll() {
        exiting = true;
        List.copyOf(aloft).forEach(this::remove);
    }

    /** Those of a run that was killed outright. */
    private void removeAbandoned() {
        api.list(Cluster.podsPath(namespace) + Api.query("labelSelector", Canary.LABEL)).stream()
                .filter(pod -> Workload.queuedAt(pod).plus(ABANDONED_AFTER).isBefore(Instant.now()))
                .forEach(pod -> remove(pod.at("/metadata/name").asText()));
    }

    private void remove(String name) {
        try {
            api.delete(podPath(name));
            // The operator would mirror the pod again for as long as it is there.
            var _ = Polling.until(Duration.ofSeconds(5), () -> api.find(podPath(name)), Optional::isEmpty);
            api.delete(mirrorPath(name));
        } catch (CliException e) {
            remarks.accept("Could not remove the pod " + namespace + "/" + name + " or its mirror: " + e.getMessage());
        }
        aloft.remove(name);
    }

    private Optional<Workload> mirror(String name) {
        return api.find(mirrorPath(name)).map(Workload::read);
    }

    private String podPath(String name) {
        return Cluster.podsPath(namespace) + "/" + name;
    }

    private String mirrorPath(String name) {
        return Cluster.workloadsPath(namespace) + "/" + name;
    }
}
