package dev.berth.agent.power.energy;

import dev.berth.agent.telemetry.phase.GpuTelemetry;
import dev.berth.agent.telemetry.phase.TelemetrySample;
import java.util.HashMap;
import java.util.IntSummaryStatistics;
import java.util.Map;
import java.util.OptionalInt;

/** Works out each pod's utilisation from that of the processes. */
final class PodUtilization {
    private PodUtilization() {}

    /** Returns the mean over each pod's GPUs in percent, by UID. A pod is left out if no GPU tells it from its neighbours. */
    static Map<String, Integer> of(TelemetrySample telemetry) {
        Map<String, IntSummaryStatistics> byPod = new HashMap<>();
        for (GpuTelemetry gpu : telemetry.gpus()) {
            for (String pod : gpu.pidsByPod().keySet()) {
                OptionalInt own = gpu.percentOf(pod);
                (own.isEmpty() && gpu.users() == 1 ? gpu.sample().utilizationPercent() : own)
                        .ifPresent(percent -> byPod.computeIfAbsent(pod, _ -> new IntSummaryStatistics())
                                .accept(Math.min(100, percent)));
            }
        }
        Map<String, Integer> means = new HashMap<>();
        byPod.forEach((pod, percents) -> means.put(pod, (int) Math.round(percents.getAverage())));
        return means;
    }
}
