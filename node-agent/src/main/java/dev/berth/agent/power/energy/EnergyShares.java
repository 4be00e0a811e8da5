package dev.berth.agent.power.energy;

import dev.berth.agent.telemetry.phase.GpuTelemetry;
import java.util.HashMap;
import java.util.Map;

/** Splits a GPU's energy between the pods on it. */
public final class EnergyShares {
    private EnergyShares() {}

    /**
     * Returns each pod's fraction by UID. The fractions follow utilisation, or are equal if no pod is busy or the
     * driver does not say. They add up to less than 1 on an empty GPU and beside unmanaged processes.
     */
    public static Map<String, Double> of(GpuTelemetry gpu) {
        Map<String, Double> weights = new HashMap<>();
        gpu.pidsByPod()
                .keySet()
                .forEach(pod -> weights.put(pod, (double) gpu.percentOf(pod).orElse(0)));
        double total = gpu.unmanagedProcesses()
                ? gpu.sample().percentByPid().orElse(Map.of()).values().stream()
                        .mapToInt(Integer::intValue)
                        .sum()
                : weights.values().stream().mapToDouble(Double::doubleValue).sum();
        weights.replaceAll((_, weight) -> total > 0 ? weight / total : 1.0 / gpu.users());
        return weights;
    }
}
