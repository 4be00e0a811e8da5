package dev.berth.sandbox.cli;

import dev.berth.agent.app.Agent;
import dev.berth.agent.app.AgentSettings;
import dev.berth.agent.kube.AgentClient;
import dev.berth.kube.RestClient;
import dev.berth.sandbox.cluster.BerthParts;
import dev.berth.sandbox.cluster.Kubeconfig;
import dev.berth.sandbox.hardware.InMemoryGpus;
import dev.berth.sandbox.hardware.Simctl;
import dev.berth.sandbox.home.Install;
import dev.berth.sandbox.home.NodeDir;
import dev.berth.sandbox.home.SandboxDir;
import java.io.IOException;
import java.util.ArrayList;
import java.util.List;
import java.util.concurrent.Callable;
import picocli.CommandLine.Command;
import picocli.CommandLine.Mixin;

@Command(name = "agents", hidden = true, description = "Run every node's agent; 'up --light' starts this.")
public final class AgentsCommand implements Callable<Integer> {
    @Mixin
    DirOption where;

    @Override
    public Integer call() throws IOException, InterruptedException {
        System.setProperty("berth.sandbox.log", "INFO");
        SandboxDir dir = where.dir();
        Simctl simctl = new Simctl(Install.current());
        List<Agent> agents = new ArrayList<>();
        for (NodeDir node : dir.nodes()) {
            AgentSettings settings =
                    new AgentSettings(node.name(), BerthParts.NAMESPACE, node.proc(), node.sys(), node.kubelet());
            RestClient client = AgentClient.connect(Kubeconfig.read(BerthParts.agentKubeconfig(dir, node.name())));
            agents.add(Agent.start(client, settings, new InMemoryGpus(simctl, node, simctl.smi(List.of(node)))));
        }
        for (Agent agent : agents) {
            agent.join();
        }
        return 1;
    }
}
