package dev.berth.sandbox.e2e;

import dev.berth.sandbox.cli.FaultCommand;
import dev.berth.sandbox.cli.KillCommand;
import dev.berth.sandbox.cli.StartCommand;
import dev.berth.sandbox.cluster.Kubeconfig;
import dev.berth.sandbox.hardware.Simctl;
import dev.berth.sandbox.hardware.SimulatedGpu;
import dev.berth.sandbox.home.Disk;
import dev.berth.sandbox.home.Install;
import dev.berth.sandbox.home.SandboxDir;
import dev.berth.sandbox.process.CommandResult;
import io.fabric8.kubernetes.api.model.admissionregistration.v1.WebhookClientConfig;
import io.fabric8.kubernetes.client.Config;
import io.fabric8.kubernetes.client.KubernetesClient;
import io.fabric8.kubernetes.client.KubernetesClientBuilder;
import java.io.IOException;
import java.io.UncheckedIOException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.ArrayList;
import java.util.List;
import java.util.UUID;
import java.util.stream.Stream;
import picocli.CommandLine;

/** A running sandbox for an end-to-end test. Its folder stays under {@code target/sandboxes}, for the logs. */
public final class Sandbox implements AutoCloseable {
    private final Install install = Install.current();
    private final SandboxDir dir;
    private final Thread downOnExit = new Thread(() -> run("down"));
    private final KubernetesClient client;

    private Sandbox(Path folder, String... flags) {
        dir = new SandboxDir(folder);
        System.out.print(run(concat(List.of("up"), flags)).orThrow());
        Runtime.getRuntime().addShutdownHook(downOnExit);
        Config config = Kubeconfig.read(dir.kubeconfig());
        config.setRequestRetryBackoffLimit(5);
        client = new KubernetesClientBuilder().withConfig(config).build();
    }

    /** Runs {@code berth-sandbox up} with the flags, in a fresh folder. */
    public static Sandbox up(String... flags) {
        return upIn(Path.of("target/sandboxes", UUID.randomUUID().toString().substring(0, 8)), flags);
    }

    public static Sandbox upIn(Path folder, String... flags) {
        return new Sandbox(folder, flags);
    }

    public SandboxDir dir() {
        return dir;
    }

    /** The administrator's client, in the namespace {@code default}. */
    public KubernetesClient client() {
        return client;
    }

    /** How the API server reaches the operator's webhook. */
    WebhookClientConfig webhook() {
        return client.admissionRegistration()
                .v1()
                .mutatingWebhookConfigurations()
                .withName("berth")
                .get()
                .getWebhooks()
                .getFirst()
                .getClientConfig();
    }

    public CommandResult kubectl(String... arguments) {
        return kubectlWithInput("", arguments);
    }

    /** Runs {@code kubectl apply} on the manifests, with any more arguments. */
    public CommandResult apply(String yaml, String... arguments) {
        return kubectlWithInput(yaml, concat(List.of("apply", "--filename=-"), arguments));
    }

    public CommandResult helm(String... arguments) {
        List<String> helm = List.of(
                install.home().resolve(".tools/bin/helm").toString(),
                "--kubeconfig=" + dir.kubeconfig(),
                "--namespace=berth-system");
        return CommandResult.of(List.of(concat(helm, arguments)));
    }

    /** What the pod has printed; nothing if it has not started. It starts no process, so it is cheap to poll. */
    public String logs(String namespace, String pod) {
        Path log = dir.podLog(namespace, pod);
        return Files.exists(log) ? Disk.read(log) : "";
    }

    /** Every GPU, by node and index. */
    public List<SimulatedGpu> smi() {
        return new Simctl(install).smi(dir.nodes());
    }

    /** Such as {@code kill("operator")} or {@code kill("agent", "--node", "node-1")}. */
    public void kill(String... part) {
        runHere(new KillCommand(), part);
    }

    public void start(String... part) {
        runHere(new StartCommand(), part);
    }

    /** Such as {@code fault("--gpu", "0", "leak")} or {@code fault("clear")}. */
    public void fault(String... fault) {
        runHere(new FaultCommand(), fault);
    }

    /** Starts an unmanaged process on a GPU. The result is the command's own process, which {@link #close} also ends. */
    public Process exec(String node, int gpu, String... command) {
        try {
            return new ProcessBuilder(commandLine(
                            concat(List.of("exec", "--node", node, "--gpu", String.valueOf(gpu), "--"), command)))
                    .redirectErrorStream(true)
                    .redirectOutput(ProcessBuilder.Redirect.appendTo(
                            dir.logs().resolve("exec.log").toFile()))
                    .start();
        } catch (IOException e) {
            throw new UncheckedIOException(e);
        }
    }

    /** Runs any subcommand of {@code berth-sandbox} on this sandbox. */
    public CommandResult run(String... subcommand) {
        return CommandResult.of(commandLine(subcommand));
    }

    @Override
    public void close() {
        client.close();
        run("down").orThrow();
        Runtime.getRuntime().removeShutdownHook(downOnExit);
    }

    /** Runs a subcommand in this JVM, which saves the second that a new one takes to start. */
    private void runHere(Runnable subcommand, String... arguments) {
        new CommandLine(subcommand).parseArgs(concat(List.of("--dir", dir.root().toString()), arguments));
        subcommand.run();
    }

    private List<String> commandLine(String... subcommand) {
        List<String> line = new ArrayList<>(List.of(
                install.program("berth-sandbox"),
                subcommand[0],
                "--dir",
                dir.root().toString()));
        line.addAll(List.of(subcommand).subList(1, subcommand.length));
        return line;
    }

    CommandResult kubectlWithInput(String input, String... arguments) {
        List<String> kubectl = List.of(
                install.home().resolve(".tools/bin/kubectl").toString(),
                "--kubeconfig=" + dir.kubeconfig(),
                "--cache-dir=" + dir.secrets().resolve("test-cache"));
        return CommandResult.of(new ProcessBuilder(concat(kubectl, arguments)), input);
    }

    private static String[] concat(List<String> first, String... rest) {
        return Stream.concat(first.stream(), Stream.of(rest)).toArray(String[]::new);
    }
}
