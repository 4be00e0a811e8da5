package dev.berth.sandbox.kubelet;

import dev.berth.sandbox.SandboxException;
import io.fabric8.kubernetes.api.model.Container;
import io.fabric8.kubernetes.api.model.Pod;
import java.util.List;
import java.util.OptionalInt;
import java.util.function.BooleanSupplier;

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

        /**
         * Starts a command in the container, which ends it when it ends itself.
         *
         * @return says whether the command has ended, in success or not
         */
        BooleanSupplier exec(List<String> command);

        void terminate();

        void kill();
    }
}
