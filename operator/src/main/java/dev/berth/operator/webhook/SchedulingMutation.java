package dev.berth.operator.webhook;

import com.fasterxml.jackson.databind.JsonNode;
import com.fasterxml.jackson.databind.node.ObjectNode;
import dev.berth.operator.cache.MinDomains;
import java.util.Set;

/** Makes the changes that let kube-scheduler bind a pod where Berth pins it. Doing it twice changes nothing more. */
final class SchedulingMutation {
    private static final String GPU_TAINT = "nvidia.com/gpu";

    private SchedulingMutation() {}

    static void apply(ObjectNode pod) {
        // Kubernetes' ExtendedResourceToleration does the same for pods that ask for nvidia.com/gpu.
        if (pod.at("/spec/tolerations").valueStream().noneMatch(SchedulingMutation::toleratesEveryGpuTaint)) {
            pod.withArray("/spec/tolerations")
                    .addObject()
                    .put("key", GPU_TAINT)
                    .put("operator", "Exists")
                    .put("effect", "NoSchedule");
        }
        MinDomains.moveToAnnotation(pod);
    }

    private static boolean toleratesEveryGpuTaint(JsonNode toleration) {
        return toleration.path("operator").asText().equals("Exists")
                && Set.of("", GPU_TAINT).contains(toleration.path("key").asText())
                && Set.of("", "NoSchedule").contains(toleration.path("effect").asText());
    }
}
