package dev.berth.agent.metrics;

import dev.berth.api.GpuNodeStatus;
import dev.berth.api.MlPhase;
import dev.berth.api.PodUsage;
import java.util.EnumMap;
import java.util.Map;

/** What the loop last saw, and the few counts that a status does not hold. The loop writes, and a scrape reads. */
public final class Readings {

    public record Copy(GpuNodeStatus status, Map<MlPhase, Long> transitions) {}

    private final Map<MlPhase, Long> transitions = new EnumMap<>(MlPhase.class);

    private GpuNodeStatus status = GpuNodeStatus.NONE;

    public synchronized void observe(GpuNodeStatus next) {
        for (PodUsage pod : next.pods()) {
            MlPhase phase = pod.mlPhase();
            if (phase != null
                    && status.pods().stream()
                            .noneMatch(old -> old.mlPhase() == phase
                                    && old.pod().uid().equals(pod.pod().uid()))) {
                transitions.merge(phase, 1L, Long::sum);
            }
        }
        status = next;
    }

    public synchronized Copy copy() {
        return new Copy(status, Map.copyOf(transitions));
    }
}
