package dev.berth.operator.cache;

import java.util.Optional;

/**
 * A ResourceSlice, through which a DRA driver offers devices.
 *
 * @param gpuNode the node whose NVIDIA GPUs it offers; empty for any other slice
 */
public record SliceRecord(String name, Optional<String> gpuNode) {
    public static final String GPU_DRIVER = "gpu.nvidia.com";
}
