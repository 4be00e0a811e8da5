package dev.berth.request;

import java.util.Arrays;
import java.util.Optional;

/** The extended resources in which pods ask the device plugin, HAMi and Volcano for GPUs. */
public enum GpuResource {
    GPU("nvidia.com/gpu", Unit.GPUS),
    /** HAMi's manual renames the count to this where HAMi runs beside the device plugin. */
    HAMI_VGPU("nvidia.com/vgpu", Unit.GPUS),
    HAMI_MEMORY("nvidia.com/gpumem", Unit.MEBIBYTES),
    HAMI_MEMORY_PERCENT("nvidia.com/gpumem-percentage", Unit.MEMORY_PERCENT),
    HAMI_CORES("nvidia.com/gpucores", Unit.COMPUTE_PERCENT),
    HAMI_PRIORITY("nvidia.com/priority", Unit.COMPUTE_PRIORITY),
    VOLCANO_NUMBER("volcano.sh/vgpu-number", Unit.GPUS),
    VOLCANO_MEMORY("volcano.sh/vgpu-memory", Unit.MEBIBYTES),
    VOLCANO_MEMORY_PERCENT("volcano.sh/vgpu-memory-percentage", Unit.MEMORY_PERCENT),
    VOLCANO_CORES("volcano.sh/vgpu-cores", Unit.COMPUTE_PERCENT);

    /** What an amount of the resource means. Memory and compute are for each of the container's GPUs. */
    public enum Unit {
        GPUS,
        MEBIBYTES,
        MEMORY_PERCENT,
        COMPUTE_PERCENT,
        COMPUTE_PRIORITY
    }

    private final String key;
    private final Unit unit;

    GpuResource(String key, Unit unit) {
        this.key = key;
        this.unit = unit;
    }

    public static Optional<GpuResource> named(String key) {
        return Arrays.stream(values()).filter(each -> each.key.equals(key)).findFirst();
    }

    public String key() {
        return key;
    }

    public Unit unit() {
        return unit;
    }
}
