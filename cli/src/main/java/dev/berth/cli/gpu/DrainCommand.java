package dev.berth.cli.gpu;

import com.fasterxml.jackson.databind.node.ObjectNode;
import dev.berth.api.GpuStatus;
import dev.berth.api.PodRef;
import dev.berth.cli.kube.Api;
import dev.berth.cli.kube.Cluster;
import dev.berth.cli.kube.Refusal;
import dev.berth.cli.model.CliException;
import dev.berth.cli.model.Machine;
import dev.berth.cli.model.Pods;
import dev.berth.cli.shell.Output;
import dev.berth.cli.shell.Polling;
import dev.berth.cli.shell.Subcommand;
import dev.berth.cli.text.Json;
import dev.berth.cli.text.Line;
import dev.berth.request.Durations;
import java.time.Duration;
import java.time.Instant;
import java.util.HashSet;
import java.util.LinkedHashSet;
import java.util.List;
import java.util.Set;
import java.util.function.Function;
import picocli.CommandLine.Command;
import picocli.CommandLine.Mixin;
import picocli.CommandLine.Option;

@Command(name = "drain", description = "Cordon these GPUs, and have their pods checkpoint and queue again.")
public final class DrainCommand extends Subcommand {
    private static final Duration BETWEEN_BUDGET_CHECKS = Duration.ofSeconds(5);

    /**
     * Pods by what became of them.
     *
     * @param left nothing would create them again
     * @param pending they were still there at the timeout
     */
    record Result(List<String> moved, List<String> left, List<String> pending) {}

    @Mixin
    private CardChoice choice;

    @Option(
            names = "--timeout",
            paramLabel = "TIME",
            description = "How long to wait for the pods to go. Default: 10m.")
    private Duration timeout = Duration.ofMinutes(10);

    @Mixin
    private Output output;

    private final Set<PodRef> moved = new LinkedHashSet<>();
    private final Set<PodRef> left = new LinkedHashSet<>();
    private final Set<PodRef> pending = new LinkedHashSet<>();
    private final Set<PodRef> toldOfBudget = new HashSet<>();
    private Instant nextBudgetCheck = Instant.MIN;

    @Override
    protected int run() {
        SpecEditor editor = new SpecEditor(cluster(), choice.node());
        Machine cordoned = editor.answerTo(
                        editor.write(machine -> Cordons.drain(machine.spec(), choice.cards(machine))))
                .orElseThrow(() -> editor.silence("the drain is stored but cannot be followed"));
        List<GpuStatus> cards = choice.cards(cordoned);
        cards.forEach(card -> say(cordoned.label(card) + " is cordoned."));
        boolean done = Polling.until(timeout, () -> follow(cards), Boolean::booleanValue);
        output.show(
                screen(),
                new Result(names(moved), names(left), names(pending)),
                done && left.isEmpty()
                        ? List.of(Line.of("Drained. To undo it: kubectl berth gpu uncordon " + choice.node() + " "
                                + String.join(" ", choice.names())))
                        : List.of());
        if (!done) {
            throw new CliException("still there after " + Durations.format(timeout) + ": "
                    + String.join(", ", names(pending)) + "; the drain goes on until you uncordon");
        }
        if (!left.isEmpty()) {
            throw new CliException("not empty: " + String.join(", ", names(left))
                    + " stayed; wait for the end, or use kubectl delete pod");
        }
        return 0;
    }

    /** Reports what has changed. True once no pod is left that can be moved. */
    private boolean follow(List<GpuStatus> cards) {
        Machine machine = cluster().machine(choice.node());
        List<PodRef> present = cards.stream()
                .flatMap(card -> machine.tenants(card).stream())
                .map(Machine.Tenant::pod)
                .distinct()
                .toList();
        left.retainAll(present);
        for (PodRef pod : present) {
            if (pending.contains(pod) || left.contains(pod)) {
                continue;
            }
            if (isMovable(pod)) {
                pending.add(pod);
            } else {
                left.add(pod);
                say(pod.qualifiedName() + " is left running: nothing would create it again.");
            }
        }
        for (PodRef pod : List.copyOf(pending)) {
            if (!present.contains(pod)) {
                pending.remove(pod);
                moved.add(pod);
                say(pod.qualifiedName() + " has left the GPU.");
            }
        }
        if (Instant.now().isAfter(nextBudgetCheck)) {
            nextBudgetCheck = Instant.now().plus(BETWEEN_BUDGET_CHECKS);
            pending.stream().filter(pod -> !toldOfBudget.contains(pod)).toList().forEach(this::tellIfGuarded);
        }
        return pending.isEmpty();
    }

    /** One that is going already counts, and so does one that the user may not read. */
    private boolean isMovable(PodRef pod) {
        return Api.ifAllowed(() -> cluster().api().find(path(pod)))
                .flatMap(Function.identity())
                .map(found -> !Pods.isLiving(found) || Pods.isAskedToLeave(found) || Pods.wouldBeCreatedAgain(found))
                .orElse(true);
    }

    /** The operator does the evicting. This dry run only finds out what holds it back. */
    private void tellIfGuarded(PodRef pod) {
        ObjectNode eviction = Json.object().put("apiVersion", "policy/v1").put("kind", "Eviction");
        eviction.putObject("metadata").put("name", pod.name());
        try {
            cluster().api().create(path(pod) + "/eviction?dryRun=All", eviction);
        } catch (Refusal e) {
            if (e.code() != 404 && !e.lacksRight() && !e.awaitsCheckpoint()) {
                toldOfBudget.add(pod);
                say(pod.qualifiedName() + " has to wait: " + e.getMessage());
            }
        }
    }

    private void say(String line) {
        if (!output.json()) {
            screen().print(line);
        }
    }

    private static String path(PodRef pod) {
        return Cluster.podsPath(pod.namespace()) + "/" + pod.name();
    }

    private static List<String> names(Set<PodRef> pods) {
        return pods.stream().map(PodRef::qualifiedName).toList();
    }
}
