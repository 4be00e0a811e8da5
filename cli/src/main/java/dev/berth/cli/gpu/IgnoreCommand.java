package dev.berth.cli.gpu;

import dev.berth.api.GpuStatus;
import dev.berth.api.IgnoredProcess;
import dev.berth.cli.model.CliException;
import dev.berth.cli.model.GpuNodeView;
import dev.berth.cli.shell.Output;
import dev.berth.cli.shell.Subcommand;
import java.util.List;
import java.util.Optional;
import java.util.stream.Collectors;
import picocli.CommandLine.Command;
import picocli.CommandLine.Mixin;

@Command(name = "ignore", description = "Let a GPU take grants beside an unmanaged process.")
public final class IgnoreCommand extends Subcommand {
    @Mixin
    private ProcessArguments choice;

    @Mixin
    private Output output;

    @Override
    protected int run() {
        SpecEditor editor = new SpecEditor(cluster(), choice.node());
        GpuNodeView before = cluster().node(choice.node());
        IgnoredProcess entry = choice.entry(before);
        GpuStatus gpu = before.gpu(String.valueOf(entry.gpu()));
        refuseBerthsOwn(before, gpu, entry.pid());
        if (ProcessArguments.state(before, entry)
                .filter(state -> state != IgnoredProcess.State.Applied)
                .isPresent()) {
            // The agent never applies an old entry to a new process, so it must first see that one go.
            var _ = editor.answerTo(editor.write(node -> ProcessArguments.removing(node, entry)))
                    .orElseThrow(() -> editor.unresponsiveAgent("nothing is ignored"));
        }
        // The status lists only the largest processes, so the agent is the judge of what is on the GPU.
        Optional<GpuNodeView> after = editor.answerTo(editor.write(node -> ProcessArguments.adding(node, entry)));
        if (after.flatMap(node -> ProcessArguments.state(node, entry))
                .filter(IgnoredProcess.State.Applied::equals)
                .isEmpty()) {
            editor.write(node -> ProcessArguments.removing(node, entry));
            throw after.map(node -> notThere(node, node.gpu(gpu.uuid()), entry.pid()))
                    .orElseGet(() -> editor.unresponsiveAgent("nothing is ignored"));
        }
        GpuReport report = GpuReport.of(after.orElseThrow(), after.get().gpu(gpu.uuid()));
        output.show(terminal(), report, List.of(report.line()));
        return 0;
    }

    private static void refuseBerthsOwn(GpuNodeView node, GpuStatus gpu, long pid) {
        for (GpuNodeView.GpuGrant grant : node.grantsOn(gpu)) {
            if (gpu.podProcesses().stream()
                    .anyMatch(process -> process.pid() == pid
                            && process.podUid().equals(grant.pod().uid()))) {
                throw new CliException("PID " + pid + " runs under the grant of "
                        + grant.pod().qualifiedName() + ", and blocks nothing; name an unmanaged process");
            }
        }
    }

    private static CliException notThere(GpuNodeView node, GpuStatus gpu, long pid) {
        return new CliException("PID " + pid + " is not on " + node.label(gpu) + "; "
                + (gpu.otherProcesses().isEmpty()
                        ? "it has no unmanaged process"
                        : "it has "
                                + gpu.otherProcesses().stream()
                                        .map(process -> process.pid()
                                                + (process.name() == null ? "" : " (" + process.name() + ")"))
                                        .collect(Collectors.joining(", "))));
    }
}
