package dev.berth.cli.queue;

import dev.berth.api.NearestGpu;
import dev.berth.cli.model.GpuNodeView;
import dev.berth.cli.model.WorkloadView;
import dev.berth.cli.text.Colour;
import dev.berth.cli.text.Figures;
import dev.berth.cli.text.Line;
import dev.berth.cli.text.Table;
import java.util.ArrayList;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import org.jspecify.annotations.Nullable;

/**
 * The GPU that a workload's status names as the nearest, with the pods on it.
 *
 * @param holders empty for a user who may not read the GpuNode
 */
record NearestGpuReport(String node, int index, String model, long neededMiB, long freeMiB, List<Holder> holders) {
    /** {@code priority} is absent if the user may not see the pod's workload. */
    record Holder(String pod, long bookedMiB, @Nullable Integer priority) {}

    /** {@code workloads} is by pod UID. */
    static NearestGpuReport of(NearestGpu nearest, Optional<GpuNodeView> node, Map<String, WorkloadView> workloads) {
        List<Holder> holders = node.stream()
                .flatMap(view -> view.status().gpus().stream()
                        .filter(gpu -> gpu.index() == nearest.index())
                        .flatMap(gpu -> view.grantsOn(gpu).stream()
                                .filter(grant -> !grant.grant().frozen())))
                .map(grant -> new Holder(
                        grant.pod().qualifiedName(),
                        grant.bookedMiB(),
                        Optional.ofNullable(workloads.get(grant.pod().uid()))
                                .map(WorkloadView::priority)
                                .orElse(null)))
                .toList();
        return new NearestGpuReport(
                nearest.node(), nearest.index(), nearest.model(), nearest.neededMiB(), nearest.freeMiB(), holders);
    }

    List<Line> lines() {
        List<Line> lines = new ArrayList<>();
        lines.add(Line.of("Nearest GPU:"));
        lines.add(Line.of("  GPU " + index + " of " + node, Colour.BOLD)
                .plus(" (" + model + ") has " + Figures.memory(freeMiB) + " free"
                        + (neededMiB > freeMiB ? ", " + Figures.memory(neededMiB - freeMiB) + " too little" : "")));
        Table table = new Table();
        holders.forEach(holder -> table.row(
                Line.of("    " + holder.pod()),
                Line.of(Figures.memory(holder.bookedMiB())),
                Line.of(holder.priority() == null ? "" : "priority " + holder.priority())));
        lines.addAll(table.lines());
        return lines;
    }
}
