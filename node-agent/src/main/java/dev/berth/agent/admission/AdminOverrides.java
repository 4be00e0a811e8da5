package dev.berth.agent.admission;

import dev.berth.agent.gpu.GpuDevice;
import dev.berth.api.IgnoredProcess;
import java.util.List;
import java.util.Set;

/**
 * The cordons and ignored processes from the GpuNode's spec, as they apply now.
 *
 * @param cordoned the UUIDs of the cordoned GPUs
 * @param errors a sentence for each entry that names no GPU or process
 */
public record AdminOverrides(List<IgnoredProcess.Report> ignored, Set<String> cordoned, List<String> errors) {
    public boolean isEmpty() {
        return ignored.isEmpty() && cordoned.isEmpty() && errors.isEmpty();
    }

    List<Long> ignoredOn(GpuDevice gpu) {
        return ignored.stream()
                .filter(report -> report.gpu() == gpu.index() && report.state() == IgnoredProcess.State.Applied)
                .map(IgnoredProcess.Report::pid)
                .sorted()
                .toList();
    }
}
