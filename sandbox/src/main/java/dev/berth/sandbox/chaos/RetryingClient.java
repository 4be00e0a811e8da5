package dev.berth.sandbox.chaos;

import dev.berth.api.GpuNode;
import dev.berth.sandbox.cluster.BerthParts;
import dev.berth.sandbox.cluster.Startup;
import dev.berth.sandbox.home.SandboxDir;
import dev.berth.sandbox.process.Daemon;
import io.fabric8.kubernetes.api.model.Pod;
import io.fabric8.kubernetes.api.model.coordination.v1.Lease;
import io.fabric8.kubernetes.api.model.coordination.v1.LeaseSpec;
import io.fabric8.kubernetes.client.KubernetesClient;
import io.fabric8.kubernetes.client.KubernetesClientException;
import io.fabric8.kubernetes.client.dsl.Resource;
import java.net.HttpURLConnection;
import java.util.ArrayList;
import java.util.List;
import java.util.Optional;
import java.util.function.Supplier;

/** Reaches an API server that may be away, or whose webhook may be. */
record RetryingClient(SandboxDir dir, KubernetesClient client) {
    Daemon server() {
        return new Daemon(dir, "apiserver");
    }

    /** Tries the request again until it goes through. */
    <T> T insist(String what, Supplier<T> request) {
        List<T> answers = new ArrayList<>();
        new Startup().waitFor(what, server(), () -> answers.add(request.get()));
        return answers.getFirst();
    }

    void create(String name, String manifest) {
        insist("the creation of " + name, () -> {
            try {
                client.resource(manifest).create();
                return true;
            } catch (KubernetesClientException e) {
                // An earlier try went through, and its answer was lost.
                if (e.getCode() == HttpURLConnection.HTTP_CONFLICT) {
                    return false;
                }
                throw e;
            }
        });
    }

    Optional<LeaseSpec> leaseSpec(String name) {
        return Optional.ofNullable(lease(name).get()).map(Lease::getSpec);
    }

    Resource<Lease> lease(String name) {
        return client.leases().inNamespace(BerthParts.NAMESPACE).withName(name);
    }

    List<Pod> pods() {
        return insist(
                "the pods",
                () -> client.pods()
                        .inAnyNamespace()
                        .withLabel(TaskManifest.TASK_LABEL)
                        .list()
                        .getItems());
    }

    List<Pod> endedPods() {
        return insist(
                "the pods that have ended",
                () -> client.pods()
                        .inAnyNamespace()
                        .withLabel(TaskManifest.TASK_LABEL)
                        .withoutField("status.phase", "Pending")
                        .withoutField("status.phase", "Running")
                        .list()
                        .getItems());
    }

    static boolean hasEnded(Pod pod) {
        return List.of("Succeeded", "Failed").contains(pod.getStatus().getPhase());
    }

    List<GpuNode> gpuNodes() {
        return insist(
                "the GpuNodes", () -> client.resources(GpuNode.class).list().getItems());
    }
}
