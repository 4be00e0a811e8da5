package dev.berth.sandbox.process;

import static java.util.Objects.requireNonNull;

import dev.berth.sandbox.home.Disk;
import java.io.File;
import java.io.IOException;
import java.io.UncheckedIOException;
import java.nio.file.Path;
import java.util.ArrayList;
import java.util.List;
import java.util.Map;

/** A command with its whole environment. */
public record Launch(List<String> command, Map<String, String> environment, String workingDir) {
    /** Starts it in a session of its own, holding none of this process's terminal or pipes. */
    public Process detach(Path log) {
        List<String> line = new ArrayList<>(List.of("setsid", "--"));
        line.addAll(command);
        Disk.folder(requireNonNull(log.getParent()));
        ProcessBuilder builder = new ProcessBuilder(line)
                .directory(new File(workingDir))
                .redirectInput(new File("/dev/null"))
                .redirectOutput(ProcessBuilder.Redirect.appendTo(log.toFile()))
                .redirectErrorStream(true);
        builder.environment().clear();
        builder.environment().putAll(environment);
        try {
            return builder.start();
        } catch (IOException e) {
            throw new UncheckedIOException(e);
        }
    }
}
