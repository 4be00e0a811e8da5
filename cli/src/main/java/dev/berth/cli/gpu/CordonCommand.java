package dev.berth.cli.gpu;

import dev.berth.cli.model.GpuNodeView;
import dev.berth.cli.shell.Output;
import dev.berth.cli.shell.Subcommand;
import java.util.List;
import java.util.Map;
import picocli.CommandLine.Command;
import picocli.CommandLine.Mixin;

public abstract class CordonCommand extends Subcommand {
    @Command(name = "cordon", description = "Give no new grants on these GPUs. Their pods keep running.")
    public static final class Cordon extends CordonCommand {
        @Override
        Map<String, List<?>> change(GpuNodeView node, GpuArguments gpus) {
            return Cordons.cordon(node.spec(), gpus.gpus(node));
        }
    }

    @Command(name = "uncordon", description = "Put cordoned or drained GPUs back into service.")
    public static final class Uncordon extends CordonCommand {
        @Override
        Map<String, List<?>> change(GpuNodeView node, GpuArguments gpus) {
            return Cordons.uncordon(node, gpus.names());
        }
    }

    @Mixin
    private GpuArguments choice;

    @Mixin
    private Output output;

    abstract Map<String, List<?>> change(GpuNodeView node, GpuArguments gpus);

    @Override
    protected int run() {
        SpecEditor editor = new SpecEditor(cluster(), choice.node());
        GpuNodeView after = editor.answerTo(editor.write(node -> change(node, choice)))
                .orElseThrow(() -> editor.unresponsiveAgent("the change is stored but not yet in force"));
        List<GpuReport> reports = after.status().gpus().stream()
                .filter(gpu -> choice.all() || choice.names().stream().anyMatch(name -> Cordons.names(name, gpu)))
                .map(gpu -> GpuReport.of(after, gpu))
                .toList();
        output.show(terminal(), reports, reports.stream().map(GpuReport::line).toList());
        return 0;
    }
}
