package dev.berth.sandbox.kubelet;

import io.fabric8.kubernetes.api.model.Container;
import io.fabric8.kubernetes.api.model.Pod;
import java.util.OptionalInt;

/** Starts a pod's containers. */
interface ContainerRuntime {
    /** Throws {@link SandboxException} if something that the container needs is missing. */
    Instance start(Pod pod, Container container);

    /** One run of a container. */
    interface Instance {
        String id();

        /** Present once the main process has ended, and nothing else of the container is left. */
        OptionalInt exitCode();

        /** The end of what was printed while it ran. */
        default String lastWords() {
            return "";
        }

        void terminate();

        void kill();
    }
}
