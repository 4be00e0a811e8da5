package dev.berth.sandbox.cli;

import dev.berth.sandbox.SandboxException;
import dev.berth.sandbox.cluster.Lifecycle;
import dev.berth.sandbox.cluster.UpRequest;
import dev.berth.sandbox.hardware.Simctl;
import dev.berth.sandbox.home.Install;
import dev.berth.sandbox.home.SandboxSpec;
import java.io.IOException;
import java.util.ArrayList;
import java.util.List;
import java.util.Locale;
import java.util.concurrent.Callable;
import java.util.stream.Stream;
import picocli.CommandLine.Command;
import picocli.CommandLine.Mixin;
import picocli.CommandLine.Option;

@Command(name = "up", description = "Start a sandbox, and return when every GpuNode is ready.", sortOptions = false)
public final class UpCommand implements Callable<Integer> {
    private static final int MAX_NODES = 5000;
    private static final int MAX_GPUS = 16;

    @Mixin
    DirOption where;

    @Option(names = "--nodes", paramLabel = "N", description = "How many nodes (default: ${DEFAULT-VALUE}).")
    int nodes = 1;

    @Option(names = "--gpus", paramLabel = "N", description = "GPUs on each node (default: ${DEFAULT-VALUE}).")
    int gpus = 1;

    @Option(
            names = "--model",
            description = "Such as t4, l40s, a100 or h100; a list is cycled over the nodes (default: t4).")
    String model = "t4";

    @Option(names = "--light", description = "Run all the agents in one JVM, for hundreds of nodes.")
    boolean light;

    @Option(names = "--no-berth", description = "Start the control plane and the nodes alone.")
    boolean noBerth;

    @Option(names = "--audit", description = "Have the API server log each write by Berth, in logs/audit.log.")
    boolean audit;

    @Option(
            names = "--operator-arg",
            paramLabel = "ARG",
            description = "One more argument for the operator; repeatable.")
    List<String> operatorArgs = new ArrayList<>();

    @Option(names = "--agent-arg", paramLabel = "ARG", description = "One more argument for each agent; repeatable.")
    List<String> agentArgs = new ArrayList<>();

    @Override
    public Integer call() throws IOException {
        Install install = Install.current();
        SandboxException.requireRange("--nodes", nodes, MAX_NODES);
        SandboxException.requireRange("--gpus", gpus, MAX_GPUS);
        SandboxSpec shape = new SandboxSpec(nodes, gpus, models(install), agents());
        Lifecycle.up(new UpRequest(install, where.dir(), shape, operatorArgs, agentArgs, audit));
        System.out.println(
                "export KUBECONFIG='" + where.dir().kubeconfig().toString().replace("'", "'\\''") + "'");
        return 0;
    }

    private SandboxSpec.Agents agents() {
        if (noBerth) {
            return SandboxSpec.Agents.NONE;
        }
        if (light && !agentArgs.isEmpty()) {
            throw new SandboxException("--agent-arg does not go with --light, whose agents have no command line");
        }
        return light ? SandboxSpec.Agents.LIGHT : SandboxSpec.Agents.ONE_PER_PROCESS;
    }

    private List<String> models(Install install) {
        List<String> known = new Simctl(install).models();
        List<String> models = Stream.of(model.toLowerCase(Locale.ROOT).split(",", -1))
                .map(String::strip)
                .toList();
        for (String name : models) {
            if (!known.contains(name)) {
                throw new SandboxException(
                        "unknown model '%s'; the models are %s".formatted(name, String.join(", ", known)));
            }
        }
        return models;
    }
}
