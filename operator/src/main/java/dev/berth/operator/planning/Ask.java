package dev.berth.operator.planning;

import dev.berth.operator.fit.Resources;

/** A kind of request, as far as packing is concerned. */
public record Ask(Demand demand, long milliCpu, long milliBytes) {
    public static Ask of(Demand demand, Resources requests) {
        return new Ask(demand, requests.amount("cpu"), requests.amount("memory"));
    }
}
