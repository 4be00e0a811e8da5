package dev.berth.kube;

/** The reason of a Kubernetes event. Each program lists its own in an enum. */
public interface EventReason {
    String name();

    boolean warning();
}
