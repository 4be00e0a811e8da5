package dev.berth.agent;

import dev.berth.api.Names;
import dev.berth.api.PodRef;
import dev.berth.kube.EventPublisher;
import io.fabric8.kubernetes.api.model.ObjectReference;
import java.util.Map;
import java.util.concurrent.ConcurrentHashMap;

/** Turns the agent's events into Kubernetes events. */
final class PublishedEvents implements AgentEvent.Sink {
    private final EventPublisher publisher;
    private final String node;
    private final Map<AgentEvent, Long> counts = new ConcurrentHashMap<>();
    private String nodeUid = "";

    PublishedEvents(EventPublisher publisher, String node) {
        this.publisher = publisher;
        this.node = node;
    }

    /** {@code kubectl describe} finds an object's events by its UID. */
    void nodeIs(String uid) {
        nodeUid = uid;
    }

    /** How many checkpoints have had each outcome. */
    Map<String, Long> checkpoints() {
        return Map.of(
                "signalled",
                counts.getOrDefault(AgentEvent.CheckpointSignalled, 0L),
                "acknowledged",
                counts.getOrDefault(AgentEvent.CheckpointAcknowledged, 0L),
                "no_handler",
                counts.getOrDefault(AgentEvent.NoCheckpointHandler, 0L),
                "failed",
                counts.getOrDefault(AgentEvent.CheckpointSignalFailed, 0L));
    }

    /** How often a pod has begun to overrun its grant. */
    long overruns() {
        return counts.getOrDefault(AgentEvent.VramOverrun, 0L);
    }

    @Override
    public void publish(PodRef pod, AgentEvent reason, String message) {
        counts.merge(reason, 1L, Long::sum);
        publisher.publish(EventPublisher.about(pod), reason, message);
    }

    @Override
    public void publishOnNode(AgentEvent reason, String message) {
        publisher.publish(
                new ObjectReference(Names.GROUP + "/" + Names.VERSION, null, "GpuNode", node, null, null, nodeUid),
                reason,
                message);
    }
}
