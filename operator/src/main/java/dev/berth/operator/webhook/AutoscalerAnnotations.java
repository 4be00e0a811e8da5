package dev.berth.operator.webhook;

import com.fasterxml.jackson.databind.JsonNode;
import com.fasterxml.jackson.databind.node.ObjectNode;
import com.fasterxml.jackson.databind.node.TextNode;
import dev.berth.api.GpuWorkload;
import dev.berth.api.Names;
import java.util.Arrays;
import java.util.LinkedHashSet;
import java.util.Set;

/**
 * Tells Cluster Autoscaler that what Berth adds to a pod is no reason to keep its node. By default it keeps a node for a
 * pod with a volume on the node's disk, or with a controller that it does not know. Karpenter has neither rule.
 */
final class AutoscalerAnnotations {
    static final String DISPOSABLE_VOLUMES = "cluster-autoscaler.kubernetes.io/safe-to-evict-local-volumes";
    static final String SAFE_TO_EVICT = "cluster-autoscaler.kubernetes.io/safe-to-evict";

    private AutoscalerAnnotations() {}

    /** Keeps what the pod's owner wrote. Doing it twice changes nothing more. */
    static void apply(ObjectNode pod, boolean hasSharedVolume) {
        ObjectNode annotations = pod.withObject("/metadata/annotations");
        Set<String> disposable = new LinkedHashSet<>(
                Arrays.asList(annotations.path(DISPOSABLE_VOLUMES).asText().split(",")));
        disposable.remove("");
        if (hasSharedVolume) {
            disposable.add(Names.SHARED_VOLUME);
            annotations.put(DISPOSABLE_VOLUMES, String.join(",", disposable));
        }

        // This annotation overrides the rule about volumes too, so a pod with data of its own must not get it.
        boolean hasLocalData = pod.at("/spec/volumes")
                .valueStream()
                .anyMatch(volume -> isOnNodeDisk(volume)
                        && !disposable.contains(volume.path("name").asText()));
        if (belongsToGpuWorkload(pod) && !hasLocalData) {
            annotations.putIfAbsent(SAFE_TO_EVICT, TextNode.valueOf("true"));
        }
    }

    private static boolean isOnNodeDisk(JsonNode volume) {
        return volume.has("hostPath")
                || (volume.has("emptyDir")
                        && !volume.at("/emptyDir/medium").asText().equals("Memory"));
    }

    private static boolean belongsToGpuWorkload(JsonNode pod) {
        return pod.at("/metadata/ownerReferences")
                .valueStream()
                .anyMatch(owner -> owner.path("controller").asBoolean()
                        && owner.path("kind").asText().equals(GpuWorkload.KIND));
    }
}
