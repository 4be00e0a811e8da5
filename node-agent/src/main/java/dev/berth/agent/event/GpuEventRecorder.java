package dev.berth.agent.event;

import dev.berth.agent.gpu.GpuSnapshot;
import dev.berth.agent.gpu.UnavailableReason;
import dev.berth.api.GpuFault;
import dev.berth.api.GpuStatus;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.Set;
import org.slf4j.Logger;
import org.slf4j.LoggerFactory;

/**
 * Publishes events when a GPU goes out of service or returns, reports an XID, or is named wrongly in the GpuNode's
 * spec.
 */
public final class GpuEventRecorder {
    private static final Logger LOG = LoggerFactory.getLogger(GpuEventRecorder.class);

    private static final Set<String> PASSING = Set.of(
            UnavailableReason.CAP_CHECK.code(),
            UnavailableReason.FREEZE_CHECK.code(),
            UnavailableReason.PLUGIN_NOT_REGISTERED.code());

    private final AgentEvent.Sink events;
    private final Map<String, String> reasons = new HashMap<>();
    private List<String> recordedProblems = List.of();
    private List<String> recordedErrors = List.of();

    public GpuEventRecorder(AgentEvent.Sink events) {
        this.events = events;
    }

    public void recordChanges(List<GpuStatus> gpus, List<String> problems, List<String> entryErrors) {
        for (GpuStatus gpu : gpus) {
            // Every agent passes through these as it starts.
            if (gpu.reasonCode().filter(PASSING::contains).isPresent()) {
                continue;
            }
            String reason = gpu.available() ? null : gpu.reason();
            if (reason == null && reasons.remove(gpu.uuid()) != null) {
                events.publishOnNode(AgentEvent.GpuAvailable, "GPU %s takes grants again.".formatted(gpu.index()));
            } else if (reason != null && !reason.equals(reasons.put(gpu.uuid(), reason))) {
                events.publishOnNode(
                        AgentEvent.GpuUnavailable,
                        "GPU %s takes no new grants: %s.%s".formatted(gpu.index(), reason, advice(gpu)));
            }
        }
        entryErrors.stream()
                .filter(error -> !recordedErrors.contains(error))
                .forEach(error -> events.publishOnNode(AgentEvent.EntryInvalid, error));
        recordedErrors = entryErrors;
        if (!problems.equals(recordedProblems)) {
            recordedProblems = problems;
            if (problems.isEmpty()) {
                LOG.info("Every GPU answers again");
            } else {
                LOG.warn("{}", String.join("; ", problems));
            }
        }
    }

    public void recordXids(GpuSnapshot snapshot) {
        snapshot.xids().stream()
                .distinct()
                .forEach(xid -> snapshot.gpu(xid.uuid())
                        .ifPresent(gpu -> events.publishOnNode(
                                AgentEvent.GpuXid, "GPU %s has reported XID %s.".formatted(gpu.index(), xid.code()))));
    }

    private static String advice(GpuStatus gpu) {
        GpuFault fault = gpu.fault();
        return fault == null ? "" : " " + fault.action().advice(gpu.uuid());
    }
}
