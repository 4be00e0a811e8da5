package dev.berth.cli.top;

import static java.util.Objects.requireNonNullElse;

import dev.berth.api.WorkloadState;
import dev.berth.cli.text.Colour;
import dev.berth.cli.text.Line;
import dev.berth.cli.text.Table;
import dev.berth.request.InvalidValueException;
import dev.berth.request.Sizes;
import java.util.ArrayList;
import java.util.List;
import org.jspecify.annotations.Nullable;

final class TopView {
    private TopView() {}

    static List<Line> lines(TopReport top) {
        List<Line> lines =
                new ArrayList<>(top.gpus().isEmpty() ? List.of() : table(top).lines());
        top.silentNodes()
                .forEach(node -> lines.add(
                        Line.of(node + " reports no GPU; kubectl berth doctor " + node + " says why.", Colour.YELLOW)));
        if (top.gpus().isEmpty() && top.silentNodes().isEmpty()) {
            lines.add(Line.of(
                    top.onlyNamespace() == null
                            ? "There is no GPU node; kubectl berth doctor says why."
                            : "Nothing of " + top.onlyNamespace() + " is on a GPU."));
        }
        if (top.waiting() > 0) {
            lines.add(Line.of(top.waiting() + " waiting; see kubectl berth queue."));
        }
        if (top.onlyNamespace() != null) {
            lines.add(Line.of(
                    "You may not read GpuNodes, so this shows only the namespace " + top.onlyNamespace() + ".",
                    Colour.DIM));
        }
        return lines;
    }

    private static Table table(TopReport top) {
        boolean wholeCluster = top.onlyNamespace() == null;
        Table table = wholeCluster
                ? new Table("GPU / POD", "VRAM (#used =granted)", "USED", "GRANTED", "USABLE", "PHASE", "POWER")
                : new Table("GPU / POD", "STATE", "USED", "GRANTED", "PHASE");
        for (TopReport.Gpu gpu : top.gpus()) {
            TopReport.GpuDetails details = gpu.card();
            if (details == null) {
                table.row(Line.of(gpu.node() + " " + gpu.uuid(), Colour.BOLD));
            } else {
                addGpu(table, gpu.node(), details);
            }
            for (TopReport.Pod pod : gpu.pods()) {
                Line name = Line.of("  " + pod.namespace() + "/" + pod.name());
                Line granted = Line.of(grantInGi(pod.granted()));
                if (wholeCluster) {
                    table.row(
                            name,
                            describeState(pod),
                            memory(pod.usedMiB()),
                            granted,
                            Line.EMPTY,
                            Line.orDash(pod.mlPhase()),
                            Line.EMPTY);
                } else {
                    table.row(name, describeState(pod), memory(pod.usedMiB()), granted, Line.orDash(pod.mlPhase()));
                }
            }
            if (details != null) {
                addUnmanaged(table, details);
            }
        }
        return table;
    }

    private static void addUnmanaged(Table table, TopReport.GpuDetails details) {
        details.unmanagedPods()
                .forEach(pod -> table.row(
                        Line.of("  " + pod.namespace() + "/" + pod.name()),
                        Line.of(pod.presumed() ? "unmanaged, no process" : "unmanaged", Colour.YELLOW),
                        memory(pod.usedMiB()),
                        Line.EMPTY,
                        Line.EMPTY,
                        Line.orDash(pod.mlPhase()),
                        Line.EMPTY));
        details.otherProcesses().stream()
                .filter(process -> details.unmanagedPods().stream()
                        .noneMatch(pod -> pod.pids().contains(process.pid())))
                .forEach(process -> table.row(
                        Line.of("  pid " + process.pid() + " " + requireNonNullElse(process.name(), "")),
                        Line.of("unmanaged", Colour.YELLOW),
                        memory(process.usedMiB()),
                        Line.EMPTY));
    }

    private static void addGpu(Table table, String node, TopReport.GpuDetails details) {
        table.row(
                Line.of(node + "/" + details.index(), Colour.BOLD).plus(" " + details.model()),
                MemoryBar.of(details.usedMiB(), details.grantedMiB() + details.otherMiB(), details.usableMiB()),
                memory(details.usedMiB()),
                memory(details.grantedMiB()),
                memory(details.usableMiB()),
                Line.orDash(details.mlPhase()),
                Line.orDash(details.powerW() == null ? null : Math.round(details.powerW()) + " W"));
        if (details.reason() != null) {
            table.row(
                    details.available()
                            ? Line.of("  " + details.reason(), Colour.DIM)
                            : Line.of("  unavailable: " + details.reason(), Colour.RED));
        }
    }

    private static Line describeState(TopReport.Pod pod) {
        if (pod.state() == null) {
            return Line.EMPTY;
        }
        return Line.of(pod.state().name(), pod.state() == WorkloadState.Running ? Colour.PLAIN : Colour.YELLOW)
                .plus(", priority " + pod.priority());
    }

    /** A user who cannot read the GpuNode sees the request, which may be a percentage or a whole GPU and not a size. */
    static String grantInGi(String granted) {
        try {
            return Sizes.formatInGi(Sizes.parseMiB(granted));
        } catch (InvalidValueException _) {
            return granted;
        }
    }

    private static Line memory(@Nullable Long mib) {
        return Line.orDash(mib == null ? null : Sizes.formatInGi(mib));
    }
}
