package dev.berth.sandbox.cli;

import dev.berth.sandbox.SandboxException;
import dev.berth.sandbox.cluster.Lifecycle;
import dev.berth.sandbox.home.SandboxDir;
import java.nio.file.Path;
import picocli.CommandLine.Option;

/** The option that every subcommand takes. */
final class DirOption {
    @Option(names = "--dir", paramLabel = "D", description = "The sandbox's folder (default: ${DEFAULT-VALUE}).")
    Path path = Path.of(".sandbox");

    SandboxDir dir() {
        return new SandboxDir(path);
    }

    SandboxDir running() {
        if (!Lifecycle.isUp(dir())) {
            throw new SandboxException("no sandbox is up in " + dir().root() + "; start one with 'berth-sandbox up'");
        }
        return dir();
    }
}
