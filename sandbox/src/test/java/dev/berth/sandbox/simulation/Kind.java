package dev.berth.sandbox.simulation;

import com.fasterxml.jackson.databind.node.JsonNodeFactory;
import com.fasterxml.jackson.databind.node.ObjectNode;
import dev.berth.api.GpuNode;
import dev.berth.api.GpuQueue;
import dev.berth.api.GpuWorkload;
import io.fabric8.kubernetes.api.model.HasMetadata;
import io.fabric8.kubernetes.api.model.Namespace;
import io.fabric8.kubernetes.api.model.Node;
import io.fabric8.kubernetes.api.model.Pod;
import io.fabric8.kubernetes.api.model.apps.ReplicaSet;
import io.fabric8.kubernetes.api.model.batch.v1.Job;
import io.fabric8.kubernetes.api.model.coordination.v1.Lease;
import io.fabric8.kubernetes.api.model.policy.v1.PodDisruptionBudget;
import java.util.Arrays;

/** The kinds of object that the simulated API server stores. */
enum Kind {
    Namespace(Namespace.class),
    Node(Node.class),
    GpuQueue(GpuQueue.class),
    GpuNode(GpuNode.class),
    Lease(Lease.class),
    Pod(Pod.class),
    GpuWorkload(GpuWorkload.class),
    Job(Job.class),
    ReplicaSet(ReplicaSet.class),
    PodDisruptionBudget(PodDisruptionBudget.class);

    private final Class<? extends HasMetadata> type;

    Kind(Class<? extends HasMetadata> type) {
        this.type = type;
    }

    Class<? extends HasMetadata> type() {
        return type;
    }

    String apiVersion() {
        return HasMetadata.getApiVersion(type);
    }

    static Kind ofPlural(String plural) {
        return Arrays.stream(values())
                .filter(kind -> plural.equalsIgnoreCase(kind + "s"))
                .findFirst()
                .orElseThrow(() -> new IllegalArgumentException("The simulation does not store " + plural));
    }

    /** A new object of this kind. The namespace is empty for one that is cluster-scoped. */
    ObjectNode named(String namespace, String name) {
        ObjectNode json = JsonNodeFactory.instance.objectNode();
        json.put("apiVersion", apiVersion()).put("kind", name());
        ObjectNode metadata = json.putObject("metadata").put("name", name);
        if (!namespace.isEmpty()) {
            metadata.put("namespace", namespace);
        }
        return json;
    }
}
