package dev.berth.agent.admission;

import dev.berth.agent.gpu.GpuDevice;
import dev.berth.agent.gpu.GpuSnapshot;
import dev.berth.api.GpuNodeSpec;
import dev.berth.api.IgnoredProcess;
import dev.berth.request.Text;
import java.util.ArrayList;
import java.util.HashSet;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import java.util.Set;

/**
 * Resolves the administrator's entries in the GpuNode's spec. It ties each ignored PID to the process that had it when
 * the entry was added, so that no later process inherits the entry.
 */
public final class AdminOverrideTracker {
    private final Map<IgnoredProcess, IgnoredProcess.Report> reports = new LinkedHashMap<>();
    private boolean recalled;

    /** Starts from the reports of an earlier run of the agent, once. After a reboot, they have all lapsed. */
    public void recall(List<IgnoredProcess.Report> stored, boolean sameBoot) {
        if (!recalled) {
            stored.forEach(report -> reports.put(report.entry(), sameBoot ? report : report.lapse()));
            recalled = true;
        }
    }

    public AdminOverrides review(GpuNodeSpec spec, GpuSnapshot snapshot) {
        reports.keySet().retainAll(spec.ignoredProcesses());
        spec.ignoredProcesses().forEach(entry -> review(entry, snapshot));
        List<String> errors = new ArrayList<>();
        reports.values().stream()
                .filter(report -> report.state() == IgnoredProcess.State.NotOnCard)
                .forEach(report -> errors.add("spec.ignoredProcesses: PID %s is not on GPU %s; remove the entry."
                        .formatted(report.pid(), report.gpu())));
        Set<String> cordoned = new HashSet<>();
        for (String name : spec.cordonedNames()) {
            Optional<GpuDevice> gpu = snapshot.gpus().stream()
                    .filter(each -> name.equalsIgnoreCase(each.uuid()) || name.equals(Integer.toString(each.index())))
                    .findFirst();
            gpu.ifPresent(found -> cordoned.add(found.uuid()));
            if (gpu.isEmpty() && snapshot.complete()) {
                errors.add("spec.cordonedGpus: there is no GPU %s; write an index such as 0, or a UUID."
                        .formatted(Text.quote(name)));
            }
        }
        return new AdminOverrides(List.copyOf(reports.values()), cordoned, errors);
    }

    private void review(IgnoredProcess entry, GpuSnapshot snapshot) {
        Optional<GpuDevice> gpu = snapshot.gpus().stream()
                .filter(each -> each.index() == entry.gpu())
                .findFirst();
        if (!gpu.map(GpuDevice::measured).orElse(snapshot.complete())) {
            return;
        }
        IgnoredProcess.Report seen = gpu.stream()
                .flatMap(each -> each.processes().stream())
                .filter(process -> process.listed().pid() == entry.pid())
                .findFirst()
                .map(process -> new IgnoredProcess.Report(
                        entry.gpu(),
                        entry.pid(),
                        IgnoredProcess.State.Applied,
                        process.identity().map(who -> who.id().startTicks()).orElse(null)))
                .orElseGet(() ->
                        new IgnoredProcess.Report(entry.gpu(), entry.pid(), IgnoredProcess.State.NotOnCard, null));
        reports.merge(entry, seen, (held, now) -> held.equals(now) ? held : held.lapse());
    }
}
