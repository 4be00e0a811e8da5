package dev.berth.agent.app;

import dev.berth.agent.gpu.nvml.NvmlContainerDriver;
import dev.berth.agent.gpu.nvml.NvmlDriver;
import dev.berth.agent.gpu.nvml.NvmlPower;
import dev.berth.agent.gpu.nvml.NvmlTimeouts;
import dev.berth.agent.kube.AgentClient;
import dev.berth.agent.kube.SuccessorCheck;
import dev.berth.kube.Clients;
import dev.berth.kube.RestClient;
import dev.berth.kube.StatusServer;
import java.io.IOException;
import java.net.InetSocketAddress;
import java.util.concurrent.Callable;
import org.slf4j.LoggerFactory;
import picocli.CommandLine.Command;
import picocli.CommandLine.Mixin;
import picocli.CommandLine.Model.CommandSpec;
import picocli.CommandLine.ParameterException;
import picocli.CommandLine.Spec;

@Command(
        name = "run",
        description =
                "Admits grants on this node's GPUs, delivers checkpoint signals, controls power, and reports in its GpuNode.")
final class RunAgentCommand implements Callable<Integer> {

    @Spec
    private CommandSpec command;

    @Mixin
    private AgentOptions options;

    @picocli.CommandLine.Option(
            names = "--dump-config",
            description = "Print the settings and the node's policy, and exit.")
    private boolean dumpConfig;

    @Override
    public Integer call() throws InterruptedException {
        if (dumpConfig) {
            System.out.print(ConfigDump.of(options));
            return 0;
        }
        String node = options.node;
        if (node == null || node.isBlank()) {
            throw new ParameterException(
                    command.commandLine(), "Name the node with --node, or in the variable NODE_NAME.");
        }
        AgentSettings settings =
                new AgentSettings(node, options.namespace, options.procRoot, options.sysRoot, options.kubeletRoot);
        try (RestClient client = AgentClient.connect(Clients.configure("berth-agent"));
                NvmlDriver driver = new NvmlDriver(options::nvmlLibrary, NvmlTimeouts.AGENT);
                Agent agent = Agent.start(
                        client,
                        settings,
                        driver,
                        new Agent.Controls(
                                new NvmlPower(driver), new NvmlContainerDriver(driver), options.draSettings()));
                StatusServer _ = options.metricsPort == null
                        ? null
                        : new StatusServer(
                                new InetSocketAddress(options.metricsAddress, options.metricsPort),
                                agent::metrics,
                                () -> true,
                                () -> agent.isHealthy() && !driver.needsRestart())) {
            LoggerFactory.getLogger(RunAgentCommand.class)
                    .info("Serving {}, with the API server at {}", node, client.server());
            SuccessorCheck successor = new SuccessorCheck(client, options.namespace, node);
            Runtime.getRuntime()
                    .addShutdownHook(
                            new Thread(new AgentShutdown(agent, options.draSettings(), successor), "shutdown"));
            // This returns only if the loop has died.
            agent.join();
        } catch (IOException e) {
            command.commandLine().getErr().println("berth-agent: " + e.getMessage());
        }
        return 1;
    }
}
