package dev.berth.sandbox.bench;

import dev.berth.sandbox.SandboxException;
import dev.berth.sandbox.cluster.Startup;
import dev.berth.sandbox.footprint.AgentFootprint;
import java.io.IOException;
import java.util.concurrent.Callable;
import picocli.CommandLine.Command;
import picocli.CommandLine.Mixin;
import picocli.CommandLine.Option;

@Command(
        name = "agent",
        description = "Measure an agent's memory, CPU and API writes with 8 GPUs and 32 pods, in a sandbox of its own.")
public final class AgentCommand implements Callable<Integer> {
    private static final int MOST_MINUTES = 1440;

    @Option(names = "--minutes", paramLabel = "N", description = "The length of the churn (default: ${DEFAULT-VALUE}).")
    int minutes = 30;

    @Option(
            names = "--churn-seconds",
            paramLabel = "N",
            description = "How often a job is replaced during the churn (default: ${DEFAULT-VALUE}).")
    int churnSeconds = 15;

    @Option(
            names = "--injection",
            paramLabel = "MODE",
            description =
                    "How pods get their GPUs. Only under dra does the agent run its kubelet plugin (default: ${DEFAULT-VALUE}).")
    String injection = "dra";

    @Mixin
    ResultOption output;

    @Override
    public Integer call() throws IOException, InterruptedException {
        if (minutes < 1 || minutes > MOST_MINUTES) {
            throw new SandboxException("--minutes must be from 1 to %s, not %s".formatted(MOST_MINUTES, minutes));
        }
        if (churnSeconds < 1) {
            throw new SandboxException("--churn-seconds must be at least 1, not " + churnSeconds);
        }
        int port = Startup.freePort();
        try (TemporarySandbox scratch = new TemporarySandbox(
                "--gpus=8",
                "--audit",
                "--operator-arg=--gpu-injection=" + injection,
                "--agent-arg=--metrics-port=" + port)) {
            output.print(AgentFootprint.measure(scratch.dir(), scratch.client(), port, minutes, churnSeconds));
        }
        return 0;
    }
}
