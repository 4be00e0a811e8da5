package dev.berth.sandbox.process;

import dev.berth.sandbox.SandboxException;
import dev.berth.sandbox.home.Disk;
import dev.berth.sandbox.home.JsonFiles;
import dev.berth.sandbox.home.SandboxDir;
import java.io.IOException;
import java.net.InetAddress;
import java.net.Socket;
import java.nio.file.Files;
import java.nio.file.Path;
import java.time.Duration;
import java.util.ArrayList;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import java.util.OptionalInt;
import java.util.stream.Collectors;
import org.jspecify.annotations.Nullable;

/** One of a sandbox's long-running programs. How it was started is kept on disk, so that it can be started again. */
public record Daemon(SandboxDir dir, String name) {
    private static final int TAIL_LINES = 15;
    private static final int TAIL_LINE_LENGTH = 400;
    private static final List<String> INHERITED =
            List.of("PATH", "HOME", "TMPDIR", "XDG_CACHE_HOME", "BERTH_JAVA_OPTS");

    record Recipe(Launch launch, @Nullable Integer port) {}

    public static List<Daemon> all(SandboxDir dir) {
        return Disk.list(dir.daemons()).stream()
                .map(entry -> new Daemon(dir, entry.getFileName().toString()))
                .toList();
    }

    /** Remembers the command. It gets few of the caller's variables, so no proxy or other cluster leaks in. */
    public Daemon define(List<String> command, Map<String, String> variables, Path workingDir, @Nullable Integer port) {
        Map<String, String> environment = new HashMap<>(System.getenv());
        environment.keySet().retainAll(INHERITED);
        environment.put("JAVA_HOME", System.getProperty("java.home"));
        environment.put("LC_ALL", "C.UTF-8");
        environment.putAll(variables);
        Disk.write(
                file("recipe"),
                JsonFiles.format(new Recipe(new Launch(command, environment, workingDir.toString()), port)));
        return this;
    }

    /** Defines another daemon like this server, on another port, of which the added arguments tell it. */
    public void copyTo(Daemon twin, int port, List<String> arguments) {
        Launch launch = recipe().launch();
        List<String> command = new ArrayList<>(launch.command());
        command.addAll(arguments);
        twin.define(command, launch.environment(), Path.of(launch.workingDir()), port);
    }

    public OptionalInt port() {
        Integer port = recipe().port();
        return port == null ? OptionalInt.empty() : OptionalInt.of(port);
    }

    public void start() {
        Launch launch = recipe().launch();
        StartGate.pass(() -> {
            ProcessTree.of(launch.detach(log()).pid()).save(file("process"));
            return this;
        });
    }

    public boolean isRunning() {
        return process().filter(ProcessTree::rootLives).isPresent();
    }

    /** Whether it accepts connections, if it is a server. */
    public boolean isListening() {
        Integer port = recipe().port();
        if (port == null) {
            return true;
        }
        try (Socket socket = new Socket(InetAddress.ofLiteral("127.0.0.1"), port)) {
            return socket.isConnected();
        } catch (IOException _) {
            return false;
        }
    }

    /** Sends SIGTERM, and SIGKILL after the grace. */
    public void stop(Duration grace) {
        process().ifPresent(ProcessTree::terminate);
        Polling.within(grace, () -> !isRunning());
        kill();
    }

    public void kill() {
        process().filter(ProcessTree::rootLives).ifPresent(tree -> {
            tree.kill();
            // A process counts as ended before its last thread has closed the port, and a successor would seem to
            // listen at once.
            var _ = Polling.within(Duration.ofSeconds(5), () -> recipe().port() == null || !isListening());
        });
        Disk.delete(file("process"));
    }

    public Path log() {
        return dir.logs().resolve(name + ".log");
    }

    public String logText() {
        return Files.exists(log()) ? Disk.read(log()) : "";
    }

    /** An error that ends with the last lines of this daemon's log. */
    public SandboxException blame(String what) {
        List<String> lines = logText().lines().toList();
        return new SandboxException(lines.stream()
                .skip(Math.max(0, lines.size() - TAIL_LINES))
                .map(line -> "\n  " + line.substring(0, Math.min(line.length(), TAIL_LINE_LENGTH)))
                .collect(Collectors.joining("", what + ". The end of " + log() + ":", "")));
    }

    private Recipe recipe() {
        return JsonFiles.parse(Disk.read(file("recipe")), Recipe.class);
    }

    public Optional<ProcessTree> process() {
        return Optional.of(file("process")).filter(Files::exists).map(ProcessTree::load);
    }

    private Path file(String kind) {
        return dir.daemons().resolve(name).resolve(kind + ".json");
    }
}
