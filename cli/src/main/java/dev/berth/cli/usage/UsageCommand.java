package dev.berth.cli.usage;

import dev.berth.cli.shell.Terminal;
import dev.berth.cli.text.Json;
import picocli.CommandLine.Command;
import picocli.CommandLine.Option;

@Command(name = "usage", description = "Show who used the GPUs over a range of days, and what it cost.")
public final class UsageCommand extends RecordsCommand {
    enum Format {
        text,
        json,
        csv,
        focus
    }

    @Option(
            names = "--by",
            paramLabel = "KEY",
            description = "namespace, queue, workload or model. Default: namespace.")
    private Grouping by = Grouping.namespace;

    @Option(
            names = {"-o", "--output"},
            paramLabel = "FORMAT",
            description = "text, json, csv, or focus for billing rows in FOCUS 1.2.")
    private Format format = Format.text;

    @Option(
            names = "--billing-account",
            paramLabel = "NAME",
            description = "The BillingAccountId of -o focus, which tells clusters apart. Default: berth.")
    private String account = "berth";

    @Override
    protected int run() {
        UsageRecords records = read();
        UsageReport report = records.report(by);
        Terminal terminal = terminal();
        switch (format) {
            case text -> terminal.print(report.lines());
            case json -> terminal.printDocument(Json.pretty(report));
            case csv -> terminal.printDocument(report.csv());
            case focus -> new FocusExport(account, by).write(records, terminal.out()::print);
        }
        terminal.out().flush();
        // The JSON holds all that the remarks say.
        if (format == Format.json) {
            return 0;
        }
        remarkOnScope(records);
        if (report.rows().isEmpty()) {
            terminal.remark("No usage is recorded " + scopeOf(records) + ". Choose other days with --from and --to.");
        } else if (format == Format.text) {
            terminal.remark("This is the usage " + scopeOf(records) + ".");
        }
        report.warnings().forEach(terminal::remark);
        return 0;
    }
}
