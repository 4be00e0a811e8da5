package dev.berth.cli.gpu;

import dev.berth.cli.model.Machine;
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
        Map<String, List<?>> change(Machine machine, CardChoice cards) {
            return Cordons.cordon(machine.spec(), cards.cards(machine));
        }
    }

    @Command(name = "uncordon", description = "Put cordoned or drained GPUs back into service.")
    public static final class Uncordon extends CordonCommand {
        @Override
        Map<String, List<?>> change(Machine machine, CardChoice cards) {
            return Cordons.uncordon(machine, cards.names());
        }
    }

    @Mixin
    private CardChoice choice;

    @Mixin
    private Output output;

    abstract Map<String, List<?>> change(Machine machine, CardChoice cards);

    @Override
    protected int run() {
        SpecEditor editor = new SpecEditor(cluster(), choice.node());
        Machine after = editor.answerTo(editor.write(machine -> change(machine, choice)))
                .orElseThrow(() -> editor.silence("the change is stored but not yet in force"));
        List<CardReport> reports = after.status().gpus().stream()
                .filter(card -> choice.all() || choice.names().stream().anyMatch(name -> Cordons.names(name, card)))
                .map(card -> CardReport.of(after, card))
                .toList();
        output.show(screen(), reports, reports.stream().map(CardReport::line).toList());
        return 0;
    }
}
