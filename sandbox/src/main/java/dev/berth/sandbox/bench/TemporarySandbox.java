package dev.berth.sandbox.bench;

import dev.berth.sandbox.cluster.Kubeconfig;
import dev.berth.sandbox.home.Disk;
import dev.berth.sandbox.home.Install;
import dev.berth.sandbox.home.SandboxDir;
import dev.berth.sandbox.process.CommandResult;
import dev.berth.sandbox.process.StartGate;
import io.fabric8.kubernetes.client.KubernetesClient;
import java.io.IOException;
import java.nio.file.Files;
import java.util.List;
import java.util.stream.Stream;

/** A sandbox in a temporary folder, which goes when this is closed or the program ends. */
public final class TemporarySandbox implements AutoCloseable {
    private final SandboxDir dir;
    private final String program = Install.current().program("berth-sandbox");
    private final Thread cleanUp = new Thread(() -> {
        StartGate.close();
        remove();
    });
    private final KubernetesClient client;
    private volatile boolean kept;

    /** Takes the flags of {@code up}. */
    public TemporarySandbox(String... flags) throws IOException {
        dir = new SandboxDir(Files.createTempDirectory("berth-bench").resolve("sandbox"));
        Runtime.getRuntime().addShutdownHook(cleanUp);
        System.err.print(CommandResult.of(
                        Stream.concat(Stream.of(program, "up", "--dir=" + dir.root()), Stream.of(flags))
                                .toList())
                .orThrow());
        client = Kubeconfig.connect(dir.kubeconfig());
    }

    public SandboxDir dir() {
        return dir;
    }

    public KubernetesClient client() {
        return client;
    }

    /** Leaves the folder, with its logs, when the sandbox ends. */
    public void keep() {
        kept = true;
    }

    @Override
    public void close() {
        client.close();
        remove();
        Runtime.getRuntime().removeShutdownHook(cleanUp);
    }

    private void remove() {
        CommandResult.of(List.of(program, "down", "--dir=" + dir.root())).orThrow();
        if (!kept) {
            Disk.delete(dir.root().resolve("..").normalize());
        }
    }
}
