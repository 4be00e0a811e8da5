package dev.berth.cli.gpu;

import dev.berth.api.IgnoredProcess;
import dev.berth.cli.model.CliException;
import dev.berth.cli.model.GpuNodeView;
import dev.berth.cli.shell.Output;
import dev.berth.cli.shell.Subcommand;
import java.util.List;
import picocli.CommandLine.Command;
import picocli.CommandLine.Mixin;

@Command(name = "unignore", description = "Let an ignored process block its GPU again.")
public final class UnignoreCommand extends Subcommand {
    @Mixin
    private ProcessArguments choice;

    @Mixin
    private Output output;

    @Override
    protected int run() {
        SpecEditor editor = new SpecEditor(cluster(), choice.node());
        GpuNodeView before = cluster().node(choice.node());
        IgnoredProcess entry = choice.entry(before);
        if (!before.spec().ignoredProcesses().contains(entry)) {
            throw new CliException("PID " + entry.pid() + " is not ignored on GPU " + entry.gpu() + " of "
                    + before.name() + "; kubectl berth gpu ignored lists those that are");
        }
        GpuNodeView after = editor.answerTo(editor.write(node -> ProcessArguments.removing(node, entry)))
                .orElseThrow(() -> editor.unresponsiveAgent("the change is stored but not yet in force"));
        List<GpuReport> reports = after.status().gpus().stream()
                .filter(gpu -> gpu.index() == entry.gpu())
                .map(gpu -> GpuReport.of(after, gpu))
                .toList();
        output.show(terminal(), reports, reports.stream().map(GpuReport::line).toList());
        return 0;
    }
}
