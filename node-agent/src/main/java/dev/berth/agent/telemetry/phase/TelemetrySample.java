package dev.berth.agent.telemetry.phase;

import java.time.Duration;
import java.util.List;
import java.util.Map;

/**
 * The telemetry of all GPUs and pods at one moment.
 *
 * @param at from a clock that never steps
 * @param pods by UID
 */
public record TelemetrySample(Duration at, List<GpuTelemetry> gpus, Map<String, PodActivity> pods) {
    public PodActivity activity(String podUid) {
        return pods.getOrDefault(podUid, PodActivity.UNSEEN);
    }
}
