package dev.berth.agent;

import dev.berth.agent.gpu.XidEvent;
import dev.berth.agent.ledger.Survey;
import dev.berth.api.GpuFault;
import dev.berth.api.GpuStatus;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import org.slf4j.Logger;
import org.slf4j.LoggerFactory;

/** Tells when a card goes out of service or comes back, of XIDs, and of an administrator's mistakes. */
final class CardNews {
    private static final Logger LOG = LoggerFactory.getLogger(CardNews.class);

    private final AgentEvent.Sink events;
    private final Map<String, String> reasons = new HashMap<>();
    private List<String> toldProblems = List.of();
    private List<String> toldErrors = List.of();

    CardNews(AgentEvent.Sink events) {
        this.events = events;
    }

    void tell(List<GpuStatus> gpus, List<String> problems, List<String> entryErrors) {
        for (GpuStatus gpu : gpus) {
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
                .filter(error -> !toldErrors.contains(error))
                .forEach(error -> events.publishOnNode(AgentEvent.EntryInvalid, error));
        toldErrors = entryErrors;
        if (!problems.equals(toldProblems)) {
            toldProblems = problems;
            if (problems.isEmpty()) {
                LOG.info("Every card answers again");
            } else {
                LOG.warn("{}", String.join("; ", problems));
            }
        }
    }

    void tellXids(List<XidEvent> xids, Survey survey) {
        xids.stream()
                .distinct()
                .forEach(xid -> survey.card(xid.uuid())
                        .ifPresent(gpu -> events.publishOnNode(
                                AgentEvent.GpuXid, "GPU %s has reported XID %s.".formatted(gpu.index(), xid.code()))));
    }

    private static String advice(GpuStatus gpu) {
        GpuFault fault = gpu.fault();
        return fault == null ? "" : " " + fault.action().advice(gpu.uuid());
    }
}
