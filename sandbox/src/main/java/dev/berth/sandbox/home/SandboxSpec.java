package dev.berth.sandbox.home;

import dev.berth.sandbox.SandboxException;
import java.util.List;
import java.util.stream.IntStream;
import org.jspecify.annotations.Nullable;

/** What a sandbox is made of. The models are cycled over the nodes. */
public record SandboxSpec(int nodes, int gpus, List<String> models, Agents agents) {
    /** How the agents run. With none, no other part of Berth is installed either. */
    public enum Agents {
        ONE_PER_PROCESS,
        LIGHT,
        NONE
    }

    public List<String> nodeNames() {
        return IntStream.range(0, nodes).mapToObj(index -> "node-" + index).toList();
    }

    public String model(int nodeIndex) {
        return models.get(nodeIndex % models.size());
    }

    /** The named node, or all of them for no name. */
    public List<String> select(@Nullable String node) {
        if (node == null) {
            return nodeNames();
        }
        if (!nodeNames().contains(node)) {
            String known = nodes == 1 ? "only node-0" : "node-0 to node-" + (nodes - 1);
            throw new SandboxException("there is no node '%s'; this sandbox has %s".formatted(node, known));
        }
        return List.of(node);
    }
}
