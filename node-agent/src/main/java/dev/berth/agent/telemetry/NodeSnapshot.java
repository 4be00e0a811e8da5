package dev.berth.agent.telemetry;

import static java.util.Objects.requireNonNull;

import dev.berth.agent.gpu.GpuDevice;
import dev.berth.agent.gpu.GpuProcess;
import dev.berth.agent.gpu.GpuSnapshot;
import dev.berth.agent.gpu.ProcessInfo;
import dev.berth.agent.gpu.SensorReading;
import dev.berth.agent.gpu.SensorSample;
import dev.berth.agent.gpu.SettingRange;
import dev.berth.agent.telemetry.phase.GpuTelemetry;
import dev.berth.agent.telemetry.phase.PodActivity;
import java.time.Duration;
import java.util.HashMap;
import java.util.HashSet;
import java.util.Map;
import java.util.Optional;
import java.util.Set;

/**
 * A GPU snapshot together with the telemetry that power and CPU scheduling need.
 *
 * @param at the agent's uptime when the telemetry was read
 * @param sensors by the GPU's UUID
 * @param pods the pods that have a grant and a process on a GPU, by UID
 */
public record NodeSnapshot(
        Duration at, GpuSnapshot gpus, Map<String, SensorReading> sensors, Map<String, PodActivity> pods) {
    public SensorReading sensorsOf(GpuDevice gpu) {
        return requireNonNull(sensors.get(gpu.uuid()));
    }

    /** Returns what phase detection needs to know of one GPU, given the settings that may be changed on it. */
    public GpuTelemetry telemetryOf(GpuDevice gpu, SettingRange range) {
        SensorSample sample = sensorsOf(gpu).sample();
        Map<String, Set<Long>> pidsByPod = new HashMap<>();
        boolean unmanaged = false;
        for (GpuProcess process : gpu.processes()) {
            long pid = process.listed().pid();
            Optional<String> pod = process.podUid().filter(pods::containsKey);
            if (pod.isPresent()) {
                pidsByPod.computeIfAbsent(pod.get(), _ -> new HashSet<>()).add(pid);
            } else {
                // Many GPUs have a display server, which a lower clock does not harm until it draws.
                unmanaged |= process.listed().kind() != ProcessInfo.Kind.Graphics
                        || sample.percentByPid().orElse(Map.of()).getOrDefault(pid, 0) > 0;
            }
        }
        return new GpuTelemetry(gpu.uuid(), range, sample, pidsByPod, unmanaged);
    }
}
