package dev.berth.cli.shell;

import dev.berth.cli.text.Json;
import dev.berth.cli.text.Line;
import java.util.List;
import picocli.CommandLine.Option;

/** The {@code -o} flag of the commands that answer in text or JSON. */
public final class Output {
    enum Format {
        text,
        json
    }

    @Option(
            names = {"-o", "--output"},
            paramLabel = "FORMAT",
            description = "text or json.")
    private Format format = Format.text;

    public boolean json() {
        return format == Format.json;
    }

    public void show(Terminal terminal, Object value, List<Line> lines) {
        if (json()) {
            terminal.printDocument(Json.pretty(value));
        } else {
            terminal.print(lines);
        }
    }
}
