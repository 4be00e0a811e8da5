package dev.berth.cli.gpu;

import dev.berth.api.GpuStatus;
import dev.berth.api.IgnoredProcess;
import dev.berth.cli.model.CliException;
import dev.berth.cli.model.Machine;
import dev.berth.cli.shell.Output;
import dev.berth.cli.shell.Subcommand;
import java.util.List;
import java.util.Optional;
import java.util.stream.Collectors;
import picocli.CommandLine.Command;
import picocli.CommandLine.Mixin;

@Command(name = "ignore", description = "Let a GPU take grants beside a process from outside Berth.")
public final class IgnoreCommand extends Subcommand {
    @Mixin
    private ProcessChoice choice;

    @Mixin
    private Output output;

    @Override
    protected int run() {
        SpecEditor editor = new SpecEditor(cluster(), choice.node());
        Machine before = cluster().machine(choice.node());
        IgnoredProcess entry = choice.entry(before);
        GpuStatus card = before.card(String.valueOf(entry.gpu()));
        refuseBerthsOwn(before, card, entry.pid());
        if (ProcessChoice.state(before, entry)
                .filter(state -> state != IgnoredProcess.State.Applied)
                .isPresent()) {
            // The agent never applies an old entry to a new process, so it must first see that one go.
            var _ = editor.answerTo(editor.write(machine -> ProcessChoice.removing(machine, entry)))
                    .orElseThrow(() -> editor.silence("nothing is ignored"));
        }
        // The status lists only the largest processes, so the agent is the judge of what is on the GPU.
        Optional<Machine> after = editor.answerTo(editor.write(machine -> ProcessChoice.adding(machine, entry)));
        if (after.flatMap(machine -> ProcessChoice.state(machine, entry))
                .filter(IgnoredProcess.State.Applied::equals)
                .isEmpty()) {
            editor.write(machine -> ProcessChoice.removing(machine, entry));
            throw after.map(machine -> notThere(machine, machine.card(card.uuid()), entry.pid()))
                    .orElseGet(() -> editor.silence("nothing is ignored"));
        }
        CardReport report = CardReport.of(after.orElseThrow(), after.get().card(card.uuid()));
        output.show(screen(), report, List.of(report.line()));
        return 0;
    }

    private static void refuseBerthsOwn(Machine machine, GpuStatus card, long pid) {
        for (Machine.Tenant tenant : machine.tenants(card)) {
            if (card.podProcesses().stream()
                    .anyMatch(process -> process.pid() == pid
                            && process.podUid().equals(tenant.pod().uid()))) {
                throw new CliException("PID " + pid + " runs under the grant of "
                        + tenant.pod().qualifiedName() + ", and blocks nothing; name a process from outside Berth");
            }
        }
    }

    private static CliException notThere(Machine machine, GpuStatus card, long pid) {
        return new CliException("PID " + pid + " is not on " + machine.label(card) + "; "
                + (card.otherProcesses().isEmpty()
                        ? "it has no process from outside Berth"
                        : "it has "
                                + card.otherProcesses().stream()
                                        .map(process -> process.pid()
                                                + (process.name() == null ? "" : " (" + process.name() + ")"))
                                        .collect(Collectors.joining(", "))));
    }
}
