package dev.berth.agent.ledger;

import dev.berth.api.IgnoredProcess;
import java.util.List;
import java.util.Set;

/**
 * The administrator's entries in the GpuNode's spec, as they apply now.
 *
 * @param cordoned UUIDs
 * @param errors a sentence for each entry that names nothing
 */
public record Entries(List<IgnoredProcess.Report> ignored, Set<String> cordoned, List<String> errors) {
    public boolean isEmpty() {
        return ignored.isEmpty() && cordoned.isEmpty() && errors.isEmpty();
    }

    List<Long> ignoredOn(Card card) {
        return ignored.stream()
                .filter(report -> report.gpu() == card.index() && report.state() == IgnoredProcess.State.Applied)
                .map(IgnoredProcess.Report::pid)
                .sorted()
                .toList();
    }
}
