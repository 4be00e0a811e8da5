package dev.berth.cli.usage;

import dev.berth.cli.text.Json;
import java.util.List;
import picocli.CommandLine.Command;
import picocli.CommandLine.Option;

@Command(
        name = "waste",
        description = "List the workloads that ask for more memory than they use, with a better request.")
public final class WasteCommand extends RecordsCommand {
    enum Format {
        text,
        json,
        csv
    }

    @Option(
            names = {"-o", "--output"},
            paramLabel = "FORMAT",
            description = "text, json or csv.")
    private Format format = Format.text;

    @Override
    protected int run() {
        UsageRecords records = read();
        WasteReport report = records.waste();
        switch (format) {
            case text -> terminal().print(report.rows().isEmpty() ? List.of() : report.lines());
            case json -> terminal().printDocument(Json.pretty(report));
            case csv -> terminal().printDocument(report.csv());
        }
        if (format == Format.json) {
            return 0;
        }
        remarkOnScope(records);
        if (report.rows().isEmpty()) {
            terminal().remark("No workload " + scopeOf(records) + " is recorded with more memory than it needed.");
        }
        return 0;
    }
}
