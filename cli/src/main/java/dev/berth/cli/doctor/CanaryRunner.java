package dev.berth.cli.doctor;

import dev.berth.cli.kube.ApiClient;
import dev.berth.cli.kube.BerthClient;
import dev.berth.cli.model.CliException;
import dev.berth.cli.model.WorkloadView;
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
final class CanaryRunner {
    private static final int AT_ONCE = 16;
    private static final Duration ABANDONED_AFTER = Duration.ofHours(1);

    private final ApiClient api;
    private final String namespace;
    private final Canary canary;
    private final Duration timeout;
    private final Consumer<String> remarks;
    private final Set<String> running = ConcurrentHashMap.newKeySet();
    private boolean exiting;

    CanaryRunner(ApiClient api, String namespace, Canary canary, Duration timeout, Consumer<String> remarks) {
        this.api = api;
        this.namespace = namespace;
        this.canary = canary;
        this.timeout = timeout;
        this.remarks = remarks;
    }

    void run(List<String> nodes, Consumer<CheckResult> findings) {
        removeAbandoned();
        Runtime.getRuntime().addShutdownHook(new Thread(this::removeAll));
        nodes.stream()
                .gather(java.util.stream.Gatherers.mapConcurrent(AT_ONCE, this::check))
                .forEachOrdered(findings);
    }

    private CheckResult check(String node) {
        String name = "berth-canary-" + UUID.randomUUID().toString().substring(0, 8);
        try {
            launch(name, node);
            return Polling.until(
                            timeout,
                            () -> Canary.result(node, api.find(podPath(name)), mirror(name)),
                            Optional::isPresent)
                    .orElseGet(() -> Canary.timedOut(node, timeout, mirror(name)));
        } catch (CliException e) {
            return CheckResult.fail(Canary.check(node), e.getMessage(), "Fix that, and run doctor again.");
        } finally {
            remove(name);
        }
    }

    /** This is synchronised with {@link #removeAll}, so that no pod is created after the clean-up. */
    private synchronized void launch(String name, String node) {
        if (exiting) {
            throw new CliException("interrupted");
        }
        running.add(name);
        api.create(BerthClient.podsPath(namespace), canary.pod(name, Optional.of(node), timeout));
    }

    private synchronized void removeAll() {
        exiting = true;
        List.copyOf(running).forEach(this::remove);
    }

    /** Removes the canaries of an earlier run that was killed before it could clean up. */
    private void removeAbandoned() {
        api.list(BerthClient.podsPath(namespace) + ApiClient.query("labelSelector", Canary.LABEL)).stream()
                .filter(pod -> WorkloadView.queuedAt(pod).plus(ABANDONED_AFTER).isBefore(Instant.now()))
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
        running.remove(name);
    }

    private Optional<WorkloadView> mirror(String name) {
        return api.find(mirrorPath(name)).map(WorkloadView::read);
    }

    private String podPath(String name) {
        return BerthClient.podsPath(namespace) + "/" + name;
    }

    private String mirrorPath(String name) {
        return BerthClient.workloadsPath(namespace) + "/" + name;
    }
}
