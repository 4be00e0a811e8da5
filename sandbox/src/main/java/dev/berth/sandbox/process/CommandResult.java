package dev.berth.sandbox.process;

import dev.berth.sandbox.SandboxException;
import java.io.IOException;
import java.io.InputStream;
import java.io.OutputStream;
import java.io.UncheckedIOException;
import java.nio.charset.StandardCharsets;
import java.util.List;

/** How a short command ended, with its standard output and error together. */
public record CommandResult(int exitCode, String output) {
    public static CommandResult of(List<String> command) {
        return of(new ProcessBuilder(command), "");
    }

    public static CommandResult of(ProcessBuilder command, String input) {
        try {
            Process process = command.redirectErrorStream(true).start();
            Thread.startVirtualThread(() -> feed(process, input));
            try (InputStream output = process.getInputStream()) {
                String text = new String(output.readAllBytes(), StandardCharsets.UTF_8);
                return new CommandResult(process.onExit().join().exitValue(), text);
            }
        } catch (IOException e) {
            throw new UncheckedIOException(e);
        }
    }

    private static void feed(Process process, String input) {
        try (OutputStream stream = process.getOutputStream()) {
            stream.write(input.getBytes(StandardCharsets.UTF_8));
        } catch (IOException _) {
            // It ended without reading, and its output says why.
        }
    }

    public boolean succeeded() {
        return exitCode == 0;
    }

    /** The output, which becomes an error's message if the command failed. */
    public String orThrow() {
        if (!succeeded()) {
            throw new SandboxException(output.strip());
        }
        return output;
    }
}
