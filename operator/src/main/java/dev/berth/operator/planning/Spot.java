package dev.berth.operator.planning;

import dev.berth.api.GpuShare;
import java.util.List;

/** Cards of one node that a waiter could have. */
record Spot(HostState host, List<GpuShare> gpus, Packer.Cost cost, List<Holder> victims) {
    long grantedMiB() {
        return gpus.stream().mapToLong(GpuShare::vramMiB).sum();
    }
}
