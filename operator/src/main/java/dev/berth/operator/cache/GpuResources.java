package dev.berth.operator.cache;

import java.util.Set;

/** The extended resources through which device plugins hand out NVIDIA GPUs. */
final class GpuResources {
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

    private GpuResources() {}

    static boolean isKnown(String resource) {
        return NAMES.contains(resource);
    }

    /**
     * NVIDIA's plugin and HAMi let an administrator rename the resource within NVIDIA's domain. MIG devices do not count,
     * because the agent leaves out each GPU in MIG mode and can share the others.
     */
    static boolean handsOutGpus(String resource) {
        return isKnown(resource) || (resource.startsWith("nvidia.com/") && !resource.startsWith("nvidia.com/mig-"));
    }
}
