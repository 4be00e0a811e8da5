package dev.berth.sandbox;

import static java.util.Objects.requireNonNull;

import dev.berth.sandbox.bench.BenchCommand;
import dev.berth.sandbox.chaos.ChaosCommand;
import dev.berth.sandbox.cli.AgentsCommand;
import dev.berth.sandbox.cli.DownCommand;
import dev.berth.sandbox.cli.ExecCommand;
import dev.berth.sandbox.cli.FaultCommand;
import dev.berth.sandbox.cli.KillCommand;
import dev.berth.sandbox.cli.KubeletCommand;
import dev.berth.sandbox.cli.LogsCommand;
import dev.berth.sandbox.cli.SmiCommand;
import dev.berth.sandbox.cli.StartCommand;
import dev.berth.sandbox.cli.UpCommand;
import io.fabric8.kubernetes.client.KubernetesClientException;
import java.io.IOException;
import java.io.UncheckedIOException;
import picocli.CommandLine;
import picocli.CommandLine.Command;
import picocli.CommandLine.Option;
import picocli.CommandLine.ScopeType;

/** The entry point of {@code berth-sandbox}. */
@Command(
        name = "berth-sandbox",
        description = "Runs a real Kubernetes control plane and Berth on this machine, with simulated GPUs.",
        subcommands = {
            UpCommand.class,
            DownCommand.class,
            KillCommand.class,
            StartCommand.class,
            LogsCommand.class,
            ExecCommand.class,
            SmiCommand.class,
            FaultCommand.class,
            ChaosCommand.class,
            BenchCommand.class,
            KubeletCommand.class,
            AgentsCommand.class
        })
public final class SandboxMain {
    @Option(
            names = {"-h", "--help"},
            usageHelp = true,
            scope = ScopeType.INHERIT,
            description = "Show this help.")
    boolean help;

    public static void main(String[] args) {
        System.setProperty("logback.configurationFile", "sandbox-logback.xml");
        CommandLine line = new CommandLine(new SandboxMain())
                .setExpandAtFiles(false)
                .setCaseInsensitiveEnumValuesAllowed(true)
                .setExecutionExceptionHandler((failure, _, _) -> report(failure));
        requireNonNull(line.getSubcommands().get("exec")).setStopAtPositional(true);
        System.exit(line.execute(args));
    }

    private static int report(Exception failure) throws Exception {
        String message = switch (failure) {
            case SandboxException _, KubernetesClientException _ -> failure.getMessage();
            case UncheckedIOException unchecked -> String.valueOf(unchecked.getCause());
            case IOException checked -> checked.toString();
            default -> throw failure;
        };
        System.err.println("berth-sandbox: " + message);
        return 1;
    }
}
