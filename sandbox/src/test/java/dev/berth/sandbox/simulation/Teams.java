package dev.berth.sandbox.simulation;

import com.fasterxml.jackson.databind.node.ObjectNode;
import java.util.List;

/** The GpuQueues of a run. The first two namespaces each have one, and the others share the implicit queue. */
final class Teams {
    static final int MIN_RUNTIME = 10 * Timeline.SECOND;

    /** Only the second team has this limit. */
    static final int LIMIT_GPUS = 2;

    private final World world;
    final boolean enabled;

    Teams(World world, boolean enabled) {
        this.world = world;
        this.enabled = enabled;
    }

    void create() {
        for (String namespace : Users.NAMESPACES) {
            if (!queueOf(namespace).isEmpty()) {
                ObjectNode queue = Kind.GpuQueue.named("", namespace);
                ObjectNode spec = queue.putObject("spec").put("guarantee", 1).put("minRuntime", MIN_RUNTIME + "ms");
                spec.putArray("namespaces").add(namespace);
                if (hasLimit(namespace)) {
                    spec.put("limit", LIMIT_GPUS);
                }
                world.store.create(World.USER, Kind.GpuQueue, queue);
            }
        }
    }

    String queueOf(String namespace) {
        return enabled && Users.NAMESPACES.indexOf(namespace) < 2 ? namespace : "";
    }

    boolean areApart(Submission one, Submission other) {
        return !queueOf(one.namespace).equals(queueOf(other.namespace));
    }

    /** Whether its queue could keep it waiting beside free memory. */
    boolean mayCap(Submission submission) {
        return hasLimit(submission.namespace)
                || (!submission.preemptible && !queueOf(submission.namespace).isEmpty());
    }

    /** The MiB that the pods of this submission's queue have asked for. */
    int heldMiB(Submission submission, List<PodHistory> holders) {
        return holders.stream()
                .filter(pod -> !areApart(pod.submission(), submission))
                .mapToInt(pod -> pod.submission().vramMiB * pod.submission().gpus)
                .sum();
    }

    boolean hasLimit(String namespace) {
        return enabled && Users.NAMESPACES.indexOf(namespace) == 1;
    }
}
