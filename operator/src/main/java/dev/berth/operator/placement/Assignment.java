package dev.berth.operator.placement;

import dev.berth.api.GpuShare;
import java.util.List;

/** The GPUs of one node that a workload could have. */
public record Assignment(NodeInfo node, List<GpuShare> gpus, GpuPacker.Cost cost, List<Allocation> victims) {
    public long grantedMiB() {
        return gpus.stream().mapToLong(GpuShare::vramMiB).sum();
    }
}
