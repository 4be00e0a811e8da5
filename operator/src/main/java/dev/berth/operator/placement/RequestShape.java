package dev.berth.operator.placement;

import dev.berth.operator.placement.filter.Resources;

/** A kind of request, as far as packing is concerned. */
public record RequestShape(GpuRequirement requirement, long milliCpu, long milliBytes) {
    public static RequestShape of(GpuRequirement requirement, Resources requests) {
        return new RequestShape(requirement, requests.amount("cpu"), requests.amount("memory"));
    }
}
