package dev.berth.sandbox.cli;

import dev.berth.sandbox.SandboxException;
import dev.berth.sandbox.cluster.BerthParts;
import dev.berth.sandbox.home.SandboxDir;
import dev.berth.sandbox.home.SandboxSpec;
import dev.berth.sandbox.process.Daemon;
import java.util.List;
import org.jspecify.annotations.Nullable;
import picocli.CommandLine.Option;
import picocli.CommandLine.Parameters;

/** Which daemons {@code kill} and {@code start} mean. */
final class PartOptions {
    private static final List<String> PARTS =
            List.of("operator", "agent", "apiserver", "scheduler", "controller-manager");

    @Parameters(paramLabel = "PART", description = "operator, agent, apiserver, scheduler or controller-manager.")
    String part = "";

    @Option(names = "--node", paramLabel = "N", description = "The agent's node (default: all).")
    @Nullable
    String node;

    List<Daemon> daemons(SandboxDir dir) {
        if (!PARTS.contains(part)) {
            throw new SandboxException("unknown part '%s'; the parts are %s".formatted(part, String.join(", ", PARTS)));
        }
        SandboxSpec shape = dir.shape();
        List<String> nodes = shape.select(node);
        if (shape.agents() == SandboxSpec.Agents.NONE && (part.equals("operator") || part.equals("agent"))) {
            throw new SandboxException("this sandbox was started with --no-berth, so it has no " + part);
        }
        if (!part.equals("agent")) {
            return List.of(new Daemon(dir, part));
        }
        if (shape.agents() == SandboxSpec.Agents.LIGHT && nodes.size() < shape.nodes()) {
            throw new SandboxException("with --light the agents share one process; leave --node out");
        }
        return nodes.stream()
                .map(name -> BerthParts.agent(dir, shape, name))
                .distinct()
                .toList();
    }
}
