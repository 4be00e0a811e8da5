package dev.berth.agent.kube;

import dev.berth.agent.event.AgentEvent;
import dev.berth.api.Names;
import dev.berth.api.PodRef;
import dev.berth.kube.EventPublisher;
import io.fabric8.kubernetes.api.model.ObjectReference;

/** Turns the agent's events into Kubernetes events. */
public final class KubernetesEventSink implements AgentEvent.Sink {
    private final EventPublisher publisher;
    private final String node;
    private String nodeUid = "";

    public KubernetesEventSink(EventPublisher publisher, String node) {
        this.publisher = publisher;
        this.node = node;
    }

    /** {@code kubectl describe} finds an object's events by its UID. */
    public void setNodeUid(String uid) {
        nodeUid = uid;
    }

    @Override
    public void publish(PodRef pod, AgentEvent reason, String message) {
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
