package dev.berth.operator.usage;

import dev.berth.api.PodRef;
import dev.berth.operator.cache.GpuPod;
import dev.berth.usage.UsageKey;
import java.util.Optional;
import java.util.function.Function;

/** Says whose usage a pod's is. Every namespace is in the implicit queue. */
public final class UsageAttribution {

    private final Function<String, Optional<GpuPod>> podsByUid;

    public UsageAttribution(Function<String, Optional<GpuPod>> podsByUid) {
        this.podsByUid = podsByUid;
    }

    UsageKey keyOf(PodRef pod, String model) {
        String workload = podsByUid
                .apply(pod.uid())
                .flatMap(found -> found.lineage()
                        .owner()
                        .map(owner -> UsageKey.workloadOf(
                                owner.kind(), owner.name(), found.info().labels())))
                .orElse("Pod/" + pod.name());
        return keyOf(pod.namespace(), model, workload);
    }

    UsageKey keyOf(String namespace, String model, String workload) {
        return new UsageKey(UsageKey.safe(namespace), "", model, UsageKey.safe(workload));
    }
}
