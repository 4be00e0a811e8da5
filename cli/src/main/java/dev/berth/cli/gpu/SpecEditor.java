package dev.berth.cli.gpu;

import com.fasterxml.jackson.databind.node.ArrayNode;
import dev.berth.cli.kube.BerthClient;
import dev.berth.cli.kube.RequestRefusedException;
import dev.berth.cli.model.CliException;
import dev.berth.cli.model.GpuNodeView;
import dev.berth.cli.shell.Polling;
import dev.berth.cli.text.Json;
import java.time.Duration;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import java.util.function.Function;
import java.util.function.Predicate;

/** Changes an administrator's lists in a GpuNode's spec, and waits until the agent has applied them. */
record SpecEditor(BerthClient cluster, String node) {
    private static final int ATTEMPTS = 20;
    private static final Duration AGENT_TIMEOUT = Duration.ofSeconds(15);

    /**
     * Writes the lists that {@code change} gives, by field. It tests the generation, so that nobody's entry is lost, and
     * not the resourceVersion, which each of the agent's reports changes.
     */
    GpuNodeView write(Function<GpuNodeView, Map<String, List<?>>> change) {
        for (int attempt = 1; ; attempt++) {
            GpuNodeView seen = cluster.node(node);
            ArrayNode steps = Json.object().arrayNode();
            steps.addObject().put("op", "test").put("path", "/metadata/uid").put("value", seen.uid());
            steps.addObject()
                    .put("op", "test")
                    .put("path", "/metadata/generation")
                    .put("value", seen.generation());
            change.apply(seen)
                    .forEach((field, list) -> steps.addObject()
                            .put("op", "add")
                            .put("path", "/spec/" + field)
                            .set("value", Json.tree(list)));
            try {
                return GpuNodeView.read(cluster.api().patch(BerthClient.gpuNodePath(node), steps));
            } catch (RequestRefusedException e) {
                if (attempt == ATTEMPTS || cluster.node(node).generation() == seen.generation()) {
                    throw e;
                }
            }
        }
    }

    /** Returns the node once its agent has answered that write, or nothing if it does not. */
    Optional<GpuNodeView> answerTo(GpuNodeView written) {
        Predicate<GpuNodeView> answered = now -> now.status().observedGeneration() >= written.generation();
        return Optional.of(Polling.until(AGENT_TIMEOUT, () -> cluster.node(node), answered))
                .filter(answered);
    }

    CliException unresponsiveAgent(String consequence) {
        return new CliException(
                "the agent on " + node + " does not answer, so " + consequence + "; run kubectl berth doctor " + node);
    }
}
