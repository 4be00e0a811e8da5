package dev.berth.cli.gpu;

import dev.berth.api.GpuStatus;
import dev.berth.api.IgnoredProcess;
import dev.berth.cli.model.GpuNodeView;
import dev.berth.cli.shell.Output;
import dev.berth.cli.shell.Subcommand;
import dev.berth.cli.text.Figures;
import dev.berth.cli.text.Line;
import dev.berth.cli.text.Table;
import java.util.ArrayList;
import java.util.List;
import java.util.Optional;
import org.jspecify.annotations.Nullable;
import picocli.CommandLine.Command;
import picocli.CommandLine.Mixin;
import picocli.CommandLine.Parameters;

@Command(name = "ignored", description = "List the ignored processes.")
public final class IgnoredCommand extends Subcommand {
    /** {@code state} is absent until the agent has looked. */
    record Entry(
            String node,
            int gpu,
            long pid,
            @Nullable String name,
            @Nullable Long usedMiB,
            IgnoredProcess.@Nullable State state) {}

    @Parameters(paramLabel = "NODE", arity = "0..*", description = "Default: every GPU node.")
    private List<String> nodes = new ArrayList<>();

    @Mixin
    private Output output;

    @Override
    protected int run() {
        List<Entry> entries = cluster().gpuNodes(nodes).stream()
                .flatMap(node -> node.spec().ignoredProcesses().stream().map(each -> entry(node, each)))
                .toList();
        Table table = new Table("NODE", "GPU", "PID", "COMMAND", "USED", "STATE");
        entries.forEach(each -> table.row(
                Line.of(each.node()),
                Line.orDash(each.gpu()),
                Line.orDash(each.pid()),
                Line.orDash(each.name()),
                Line.orDash(each.usedMiB() == null ? null : Figures.memory(each.usedMiB())),
                Line.orDash(each.state())));
        output.show(
                terminal(), entries, entries.isEmpty() ? List.of(Line.of("No process is ignored.")) : table.lines());
        return 0;
    }

    private static Entry entry(GpuNodeView node, IgnoredProcess entry) {
        Optional<IgnoredProcess.State> state = ProcessArguments.state(node, entry);
        Optional<GpuStatus.OtherProcess> process = node.status().gpus().stream()
                .filter(gpu -> gpu.index() == entry.gpu() && state.equals(Optional.of(IgnoredProcess.State.Applied)))
                .flatMap(gpu -> gpu.otherProcesses().stream())
                .filter(each -> each.pid() == entry.pid())
                .findFirst();
        return new Entry(
                node.name(),
                entry.gpu(),
                entry.pid(),
                process.map(GpuStatus.OtherProcess::name).orElse(null),
                process.map(GpuStatus.OtherProcess::usedMiB).orElse(null),
                state.orElse(null));
    }
}
