package dev.berth.operator.client;

import dev.berth.api.PodRef;

/** Names an object in a work queue: by its UID, or by its name if it is a node. */
public record ObjectKey(String namespace, String id) implements Comparable<ObjectKey> {
    public static ObjectKey of(PodRef pod) {
        return new ObjectKey(pod.namespace(), pod.uid());
    }

    @Override
    public int compareTo(ObjectKey other) {
        int byId = id.compareTo(other.id);
        return byId != 0 ? byId : namespace.compareTo(other.namespace);
    }
}
