package dev.berth.cli.gpu;

import com.fasterxml.jackson.databind.node.ArrayNode;
import dev.berth.cli.kube.Cluster;
import dev.berth.cli.kube.Refusal;
import dev.berth.cli.model.CliException;
import dev.berth.cli.model.Machine;
import dev.berth.cli.shell.Polling;
import dev.berth.cli.text.Json;
import java.time.Duration;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import java.util.function.Function;
import java.util.function.Predicate;

/** Changes an administrator's lists in a GpuNode's spec, and waits for the agent's word. */
record SpecEditor(Cluster cluster, String node) {
    private static final int ATTEMPTS = 20;
    private static final Duration AGENT_PATIENCE = Duration.ofSeconds(15);

    /**
     * Writes the lists that {@code change} gives, by field. It tests the generation, so that nobody's entry is lost, and
     * not the resourceVersion, which each of the agent's reports changes.
     */
    Machine write(Function<Machine, Map<String, List<?>>> change) {
        for (int attempt = 1; ; attempt++) {
            Machine seen = cluster.machine(node);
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
                return Machine.read(cluster.api().patch(Cluster.machinePath(node), steps));
            } catch (Refusal e) {
                if (attempt == ATTEMPTS || cluster.machine(node).generation() == seen.generation()) {
                    throw e;
                }
            }
        }
    }

    /** The node once its agent has answered that write; empty if it does not. */
    Optional<Machine> answerTo(Machine written) {
        Predicate<Machine> answered = now -> now.status().observedGeneration() >= written.generation();
        return Optional.of(Polling.until(AGENT_PATIENCE, () -> cluster.machine(node), answered))
                .filter(answered);
    }

    CliException silence(String consequence) {
        return new CliException(
                "the agent on " + node + " does not answer, so " + consequence + "; run kubectl berth doctor " + node);
    }
}
