package dev.berth.agent.kube;

import dev.berth.agent.unmanaged.UnpinnedPod;
import dev.berth.api.PodRef;
import dev.berth.usage.UsageKey;
import io.fabric8.kubernetes.api.model.ObjectMeta;
import io.fabric8.kubernetes.api.model.Pod;
import io.fabric8.kubernetes.api.model.PodStatus;
import java.util.Optional;
import java.util.stream.Stream;

/** Reads a pod that Berth has not pinned. */
final class UnpinnedPodReader {
    private static final String GPU_RESOURCE = "nvidia.com/gpu";
    private static final double MOST_GPUS = 1024;

    private UnpinnedPodReader() {}

    /** The result is empty once the pod has ended. A pending pod has its GPUs already, because it is on this node. */
    static Optional<UnpinnedPod> read(Pod pod) {
        String phase =
                Optional.ofNullable(pod.getStatus()).map(PodStatus::getPhase).orElse("");
        if (phase.equals("Succeeded") || phase.equals("Failed")) {
            return Optional.empty();
        }
        ObjectMeta meta = pod.getMetadata();
        String workload = meta.getOwnerReferences().stream()
                .filter(owner -> Boolean.TRUE.equals(owner.getController()))
                .findFirst()
                .map(owner -> UsageKey.workloadOf(owner.getKind(), owner.getName(), meta.getLabels()))
                .orElse("Pod/" + meta.getName());
        double gpus = Stream.ofNullable(pod.getSpec())
                .flatMap(spec -> spec.getContainers().stream())
                .flatMap(container -> Stream.ofNullable(container.getResources()))
                .flatMap(resources -> Stream.ofNullable(resources.getLimits().get(GPU_RESOURCE)))
                .mapToDouble(limit -> limit.getNumericalAmount().doubleValue())
                .sum();
        return Optional.of(
                new UnpinnedPod(new PodRef(meta.getNamespace(), meta.getName(), meta.getUid(), null), workload, (int)
                        Math.min(gpus, MOST_GPUS)));
    }
}
