package dev.berth.cli.gpu;

import dev.berth.api.IgnoredProcess;
import dev.berth.cli.model.CliException;
import dev.berth.cli.model.Machine;
import dev.berth.cli.shell.Output;
import dev.berth.cli.shell.Subcommand;
import java.util.List;
import picocli.CommandLine.Command;
import picocli.CommandLine.Mixin;

@Command(name = "unignore", description = "Let an ignored process block its GPU again.")
public final class UnignoreCommand extends Subcommand {
    @Mixin
    private ProcessChoice choice;

    @Mixin
    private Output output;

    @Override
    protected int run() {
        SpecEditor editor = new SpecEditor(cluster(), choice.node());
        Machine before = cluster().machine(choice.node());
        IgnoredProcess entry = choice.entry(before);
        if (!before.spec().ignoredProcesses().contains(entry)) {
            throw new CliException("PID " + entry.pid() + " is not ignored on GPU " + entry.gpu() + " of "
                    + before.name() + "; kubectl berth gpu ignored lists those that are");
        }
        Machine after = editor.answerTo(editor.write(machine -> ProcessChoice.removing(machine, entry)))
                .orElseThrow(() -> editor.silence("the change is stored but not yet in force"));
        List<CardReport> reports = after.status().gpus().stream()
                .filter(card -> card.index() == entry.gpu())
                .map(card -> CardReport.of(after, card))
                .toList();
        output.show(screen(), reports, reports.stream().map(CardReport::line).toList());
        return 0;
    }
}
