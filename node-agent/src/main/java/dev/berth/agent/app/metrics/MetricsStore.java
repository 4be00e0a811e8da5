package dev.berth.agent.app.metrics;

import dev.berth.agent.event.AgentEvent;
import dev.berth.agent.gpu.XidEvent;
import dev.berth.api.GpuNodeStatus;
import dev.berth.api.MlPhase;
import dev.berth.api.PodRef;
import dev.berth.api.PodUsage;
import java.util.EnumMap;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.concurrent.ConcurrentHashMap;

/**
 * Holds the latest status, and the few counts that a status lacks. The agent's loop writes them, and a scrape reads
 * them.
 */
public final class MetricsStore {

    public record Copy(
            GpuNodeStatus status,
            Map<MlPhase, Long> transitions,
            Map<XidEvent, Long> xids,
            Map<AgentEvent, Long> events) {}

    private final Map<MlPhase, Long> transitions = new EnumMap<>(MlPhase.class);
    private final Map<XidEvent, Long> xids = new HashMap<>();

    private final Map<AgentEvent, Long> events = new ConcurrentHashMap<>();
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

    public synchronized void countXids(List<XidEvent> found) {
        found.forEach(event -> xids.merge(event, 1L, Long::sum));
    }

    /** Returns a sink that counts the events about pods, and passes all events on. */
    public AgentEvent.Sink counting(AgentEvent.Sink sink) {
        return new AgentEvent.Sink() {
            @Override
            public void publish(PodRef pod, AgentEvent reason, String message) {
                events.merge(reason, 1L, Long::sum);
                sink.publish(pod, reason, message);
            }

            @Override
            public void publishOnNode(AgentEvent reason, String message) {
                sink.publishOnNode(reason, message);
            }
        };
    }

    public synchronized Copy copy() {
        return new Copy(status, Map.copyOf(transitions), Map.copyOf(xids), Map.copyOf(events));
    }
}
