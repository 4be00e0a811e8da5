package dev.berth.operator.webhook;

import com.fasterxml.jackson.databind.node.ObjectNode;
import dev.berth.adoption.NodePin;
import dev.berth.api.PodAnnotation;
import dev.berth.operator.node.GpuInjection;
import java.util.Arrays;
import java.util.List;
import java.util.Map;
import java.util.Set;

/** Takes an earlier pod's grant and history off a copy of that pod, such as a restore from a backup creates. */
final class RestoredPod {
    /** These describe the request, or are written again at every admission. */
    private static final Set<PodAnnotation> KEPT =
            Set.of(PodAnnotation.ADOPTED, PodAnnotation.CONTAINER_GPUS, PodAnnotation.QUEUED_AT, PodAnnotation.CLAIM);

    private RestoredPod() {}

    /**
     * Changes the pod, and returns a warning if there was anything to take off.
     *
     * @param fromOperator the operator creates the pod for a GpuWorkload, and annotates it with that workload's spec
     */
    static List<String> reset(ObjectNode pod, boolean fromOperator) {
        ObjectNode annotations = pod.withObject("/metadata/annotations");
        String node = annotations.path(PodAnnotation.ASSIGNED_NODE.key()).asText();
        List<String> dropped = annotations
                .propertyStream()
                .map(Map.Entry::getKey)
                .filter(key -> isDropped(key) || (!node.isEmpty() && key.startsWith(GpuInjection.NRI_PREFIX)))
                .filter(key -> !(fromOperator && key.equals(PodAnnotation.SPEC_HASH.key())))
                .toList();
        annotations.remove(dropped);
        annotations.remove(PodAnnotation.CLAIM.key());
        if (!node.isEmpty()) {
            ObjectNode spec = pod.withObjectProperty("spec");
            NodePin.remove(spec, node);
            if (spec.path("nodeName").asText().equals(node)) {
                spec.remove("nodeName");
            }
        }
        return dropped.isEmpty()
                ? List.of()
                : List.of("The pod is admitted afresh, without these annotations that only Berth writes: "
                        + String.join(", ", dropped) + ".");
    }

    /** An annotation may have a suffix, for one container's part of the grant. */
    private static boolean isDropped(String key) {
        return Arrays.stream(PodAnnotation.values())
                .anyMatch(annotationKey -> !KEPT.contains(annotationKey)
                        && (key.equals(annotationKey.key()) || key.startsWith(annotationKey.key() + ".")));
    }
}
