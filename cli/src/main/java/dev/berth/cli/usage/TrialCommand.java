package dev.berth.cli.usage;

import dev.berth.cli.shell.Output;
import dev.berth.cli.shell.Subcommand;
import picocli.CommandLine.Command;
import picocli.CommandLine.Mixin;

@Command(
        name = "trial",
        description = "Show how many GPUs the device plugin's pods would have needed if Berth had shared them.")
public final class TrialCommand extends Subcommand {
    @Mixin
    private RangeOptions days;

    @Mixin
    private Output output;

    @Override
    protected int run() {
        DateRange range = days.range();
        TrialReport report =
                TrialReport.of(range, new UsageReader(cluster()).days(range).values());
        output.show(terminal(), report, report.lines());
        return 0;
    }
}
