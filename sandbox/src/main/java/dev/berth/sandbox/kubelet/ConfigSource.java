package dev.berth.sandbox.kubelet;

import java.util.Map;
import org.jspecify.annotations.Nullable;

/** The ConfigMaps and Secrets of a pod's namespace. One that is missing is empty if optional, and else an error. */
interface ConfigSource {
    Map<String, byte[]> configMap(String name, @Nullable Boolean optional);

    Map<String, byte[]> secret(String name, @Nullable Boolean optional);
}
