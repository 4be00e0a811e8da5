package dev.berth.agent.telemetry.phase;

import dev.berth.agent.gpu.SensorSample;
import dev.berth.agent.gpu.SettingRange;
import java.util.Map;
import java.util.OptionalInt;
import java.util.Set;

/**
 * One GPU's sensors, and the pods that use it.
 *
 * @param pidsByPod the processes of Berth's pods on this GPU, by pod UID
 * @param unmanagedProcesses an unmanaged process works on the GPU too
 */
public record GpuTelemetry(
        String uuid,
        SettingRange range,
        SensorSample sample,
        Map<String, Set<Long>> pidsByPod,
        boolean unmanagedProcesses) {
    /** Returns the pod's utilisation, if the driver reports it for each process. */
    public OptionalInt percentOf(String podUid) {
        if (sample.percentByPid().isEmpty()) {
            return OptionalInt.empty();
        }
        int sum = 0;
        for (long pid : pidsByPod.getOrDefault(podUid, Set.of())) {
            sum += sample.percentByPid().get().getOrDefault(pid, 0);
        }
        return OptionalInt.of(sum);
    }

    public int users() {
        return pidsByPod.size() + (unmanagedProcesses ? 1 : 0);
    }
}
