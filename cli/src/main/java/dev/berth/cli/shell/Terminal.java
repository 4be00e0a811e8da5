package dev.berth.cli.shell;

import dev.berth.cli.text.Line;
import java.io.PrintWriter;
import java.util.List;

/** Standard output for results, and standard error for remarks. */
public record Terminal(PrintWriter out, PrintWriter err, boolean terminal, boolean coloured) {
    public void print(List<Line> lines) {
        lines.forEach(line -> out.append(line.render(coloured)).append('\n'));
        out.flush();
    }

    public void print(String line) {
        print(List.of(Line.of(line)));
    }

    /** Text in a format that has escaped its own values. */
    public void printDocument(String text) {
        out.print(text.endsWith("\n") ? text : text + "\n");
        out.flush();
    }

    public void remark(String line) {
        err.println(Line.of(line));
        err.flush();
    }

    /** Starts the next frame of a watch. */
    public void clear() {
        out.print(terminal ? "\033[H\033[2J" : "\n");
    }

    /** Whether the reader has gone, as {@code head} does. */
    public boolean closed() {
        return out.checkError();
    }
}
