package dev.berth.adoption;

import dev.berth.request.GpuResource;
import io.fabric8.kubernetes.api.model.ResourceQuota;
import java.util.List;
import java.util.stream.Stream;

/** The keys under which a ResourceQuota limits GPUs. */
public final class GpuQuotaKeys {
    /** Kubernetes accepts a quota on an extended resource only with this prefix. */
    public static final String REQUESTS = "requests.";

    /** Kubernetes ignores this key, but HAMi enforces it, summed over all GPUs. */
    public static final String HAMI_MEMORY = "limits." + GpuResource.HAMI_MEMORY.key();

    private GpuQuotaKeys() {}

    public static List<String> of(ResourceQuota quota) {
        return Stream.ofNullable(quota.getSpec())
                .flatMap(spec -> spec.getHard().keySet().stream())
                .filter(key -> key.equals(HAMI_MEMORY)
                        || (key.startsWith(REQUESTS)
                                && GpuResource.named(key.substring(REQUESTS.length()))
                                        .isPresent()))
                .sorted()
                .toList();
    }
}
