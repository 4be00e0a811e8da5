package dev.berth.operator.client;

import dev.berth.api.Names;
import dev.berth.api.PodRef;
import dev.berth.kube.EventPublisher;
import io.fabric8.kubernetes.api.model.ObjectReference;
import org.jspecify.annotations.Nullable;

/** Takes Kubernetes events. It never blocks. */
public interface EventSink {
    void publish(ObjectReference about, OperatorEvent reason, String message);

    default void publish(PodRef pod, OperatorEvent reason, String message) {
        publish(EventPublisher.about(pod), reason, message);
    }

    /** A reference to one of Berth's own objects. */
    static ObjectReference about(String kind, @Nullable String namespace, String name, String uid) {
        return new ObjectReference(Names.GROUP + "/" + Names.VERSION, null, kind, name, namespace, null, uid);
    }
}
