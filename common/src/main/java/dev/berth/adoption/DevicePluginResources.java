package dev.berth.adoption;

import java.util.Set;

/** The extended resources through which device plugins hand out NVIDIA GPUs. */
public final class DevicePluginResources {
    /** These are NVIDIA's and HAMi's, Volcano's, Alibaba's, Koordinator's and Tencent's. */
    private static final Set<String> NAMES = Set.of(
            "nvidia.com/gpu",
            "nvidia.com/gpu.shared",
            "nvidia.com/vgpu",
            "volcano.sh/vgpu-number",
            "volcano.sh/gpu-number",
            "volcano.sh/gpu-memory",
            "aliyun.com/gpu-mem",
            "koordinator.sh/gpu-core",
            "tencent.com/vcuda-core");

    private DevicePluginResources() {}

    /**
     * Not every resource in NVIDIA's domain counts. Its network operator uses that domain too, and the agent leaves out
     * each GPU in MIG mode and can share the others.
     */
    public static boolean handsOutGpus(String resource) {
        return isKnown(resource) || resource.startsWith("nvidia.com/gpu");
    }

    public static boolean isKnown(String resource) {
        return NAMES.contains(resource);
    }
}
