package dev.berth.operator.usage;

import dev.berth.api.PodRef;
import dev.berth.operator.cache.GpuPod;
import dev.berth.usage.UsageKey;
import java.util.Optional;
import java.util.function.Function;

/** Says whose usage a pod's is. Every namespace is in the implicit queue. */
public final class UsageAttribution {
    private static final String TEMPLATE_HASH = "pod-template-hash";

    private final Function<String, Optional<GpuPod>> podsByUid;

    public UsageAttribution(Function<String, Optional<GpuPod>> podsByUid) {
        this.podsByUid = podsByUid;
    }

    UsageKey keyOf(PodRef pod, String model) {
        String workload = podsByUid
                .apply(pod.uid())
                .flatMap(found -> found.lineage().owner().map(owner -> nameOf(owner, found)))
                .orElse("Pod/" + pod.name());
        return keyOf(pod.namespace(), model, workload);
    }

    UsageKey keyOf(String namespace, String model, String workload) {
        return new UsageKey(UsageKey.safe(namespace), "", model, UsageKey.safe(workload));
    }

    /** A Deployment has a new ReplicaSet for each rollout, which it names after itself and the template's hash. */
    private static String nameOf(GpuPod.Owner owner, GpuPod pod) {
        String suffix = "-" + pod.info().labels().getOrDefault(TEMPLATE_HASH, "");
        return owner.kind().equals("ReplicaSet") && owner.name().endsWith(suffix)
                ? "Deployment/" + owner.name().substring(0, owner.name().length() - suffix.length())
                : owner.kind() + "/" + owner.name();
    }
}
