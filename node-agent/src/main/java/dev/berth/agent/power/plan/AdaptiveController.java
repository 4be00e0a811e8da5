package dev.berth.agent.power.plan;

import dev.berth.agent.gpu.SettingRange;
import dev.berth.agent.telemetry.phase.DetectedPhase;
import dev.berth.agent.telemetry.phase.GpuPhaseDetector;
import dev.berth.agent.telemetry.phase.GpuTelemetry;
import dev.berth.agent.telemetry.phase.TelemetrySample;
import java.time.Duration;
import java.util.ArrayList;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.stream.Collectors;

/**
 * Runs an {@link EnergyOptimizer} for each pod that reports progress and has its GPUs to itself. All GPUs of a pod get
 * the same level.
 */
final class AdaptiveController {
    /** What one sample showed of one GPU. */
    record GpuInput(GpuTelemetry gpu, GpuPhaseDetector.Seen seen, double joules, boolean steppedDown) {}

    private record Running(
            Map<String, SettingRange> ranges, Map<String, List<PowerCeilings>> levels, EnergyOptimizer optimizer) {}

    private final Map<String, Running> byPod = new HashMap<>();
    private final double maxSlowdownPercent;

    AdaptiveController(double maxSlowdownPercent) {
        this.maxSlowdownPercent = maxSlowdownPercent;
    }

    /** Returns the ceilings that the optimizers ask for, by the GPU's UUID. */
    Map<String, PowerCeilings> next(TelemetrySample telemetry, List<GpuInput> inputs, double elapsedS) {
        Map<String, List<GpuInput>> inputsByPod = new HashMap<>();
        for (GpuInput input : inputs) {
            input.gpu()
                    .pidsByPod()
                    .keySet()
                    .forEach(pod -> inputsByPod
                            .computeIfAbsent(pod, _ -> new ArrayList<>())
                            .add(input));
        }
        inputsByPod
                .entrySet()
                .removeIf(pod -> pod.getValue().stream()
                                .anyMatch(input -> input.gpu().users() > 1)
                        || (telemetry.activity(pod.getKey()).progress().isEmpty() && !byPod.containsKey(pod.getKey())));
        byPod.keySet().retainAll(inputsByPod.keySet());
        Map<String, PowerCeilings> ceilings = new HashMap<>();
        inputsByPod.forEach((pod, own) -> {
            Running running = running(pod, own, telemetry.at());
            EnergyOptimizer optimizer = running.optimizer();
            if (own.stream().anyMatch(GpuInput::steppedDown)) {
                optimizer.charge(PhaseController.WAKE_S);
            }
            if (own.stream()
                    .flatMap(input -> input.seen().byPod().values().stream())
                    .allMatch(DetectedPhase::waiting)) {
                optimizer.pause(telemetry.at());
            } else {
                optimizer.work(
                        telemetry.at(),
                        telemetry.activity(pod).progress(),
                        own.stream().mapToDouble(GpuInput::joules).sum(),
                        elapsedS);
            }
            running.levels().forEach((uuid, gpuLevels) -> ceilings.put(uuid, gpuLevels.get(optimizer.level())));
        });
        return ceilings;
    }

    Map<String, EnergySaving> savings() {
        Map<String, EnergySaving> savings = new HashMap<>();
        byPod.forEach((pod, running) -> running.optimizer().saving().ifPresent(saving -> savings.put(pod, saving)));
        return savings;
    }

    private Running running(String pod, List<GpuInput> own, Duration now) {
        Map<String, SettingRange> ranges = own.stream()
                .collect(Collectors.toMap(
                        input -> input.gpu().uuid(), input -> input.gpu().range()));
        Running running = byPod.get(pod);
        if (running == null || !running.ranges().equals(ranges)) {
            boolean byClock = ranges.values().stream()
                    .noneMatch(range -> range.graphicsMHz().isEmpty());
            Map<String, List<PowerCeilings>> levels = new HashMap<>();
            ranges.forEach((uuid, range) -> levels.put(uuid, ClockLevels.of(range, byClock)));
            running = new Running(ranges, levels, new EnergyOptimizer(maxSlowdownPercent, now));
            byPod.put(pod, running);
        }
        return running;
    }
}
