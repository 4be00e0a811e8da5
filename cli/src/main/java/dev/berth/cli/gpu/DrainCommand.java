package dev.berth.cli.gpu;

import com.fasterxml.jackson.databind.node.ObjectNode;
import dev.berth.api.GpuStatus;
import dev.berth.api.PodRef;
import dev.berth.cli.kube.ApiClient;
import dev.berth.cli.kube.BerthClient;
import dev.berth.cli.kube.RequestRefusedException;
import dev.berth.cli.model.CliException;
import dev.berth.cli.model.GpuNodeView;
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

@Command(name = "drain", description = "Cordon these GPUs, checkpoint their pods, and queue them again.")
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
    private GpuArguments choice;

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
    private final Set<PodRef> reportedBlocked = new HashSet<>();
    private Instant nextBudgetCheck = Instant.MIN;

    @Override
    protected int run() {
        // A pod can leave before the agent has answered, and it must still be reported as moved.
        GpuNodeView before = cluster().node(choice.node());
        SpecEditor editor = new SpecEditor(cluster(), choice.node());
        GpuNodeView cordoned = editor.answerTo(editor.write(node -> Cordons.drain(node.spec(), choice.gpus(node))))
                .orElseThrow(() -> editor.unresponsiveAgent("the drain is stored but cannot be followed"));
        List<GpuStatus> gpus = choice.gpus(cordoned);
        gpus.forEach(gpu -> say(cordoned.label(gpu) + " is cordoned."));
        classify(podsOn(before, gpus));
        boolean done = Polling.until(timeout, () -> follow(gpus), Boolean::booleanValue);
        output.show(
                terminal(),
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

    private static List<PodRef> podsOn(GpuNodeView node, List<GpuStatus> gpus) {
        return gpus.stream()
                .flatMap(gpu -> node.grantsOn(gpu).stream())
                .map(GpuNodeView.GpuGrant::pod)
                .distinct()
                .toList();
    }

    /** Sorts the pods that are seen for the first time into those that will move and those that will stay. */
    private void classify(List<PodRef> pods) {
        for (PodRef pod : pods) {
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
    }

    /** Reports what has changed, and returns true once no pod is left that can be moved. */
    private boolean follow(List<GpuStatus> gpus) {
        List<PodRef> present = podsOn(cluster().node(choice.node()), gpus);
        left.retainAll(present);
        classify(present);
        for (PodRef pod : List.copyOf(pending)) {
            if (!present.contains(pod)) {
                pending.remove(pod);
                moved.add(pod);
                say(pod.qualifiedName() + " has left the GPU.");
            }
        }
        if (Instant.now().isAfter(nextBudgetCheck)) {
            nextBudgetCheck = Instant.now().plus(BETWEEN_BUDGET_CHECKS);
            pending.stream()
                    .filter(pod -> !reportedBlocked.contains(pod))
                    .toList()
                    .forEach(this::reportIfBlocked);
        }
        return pending.isEmpty();
    }

    /** A pod that is already leaving counts as movable, and so does one that the user may not read. */
    private boolean isMovable(PodRef pod) {
        return ApiClient.ifAllowed(() -> cluster().api().find(path(pod)))
                .flatMap(Function.identity())
                .map(found -> !Pods.isLiving(found) || Pods.isAskedToLeave(found) || Pods.wouldBeCreatedAgain(found))
                .orElse(true);
    }

    /** The operator evicts the pod. This dry run only finds out what holds the eviction back. */
    private void reportIfBlocked(PodRef pod) {
        ObjectNode eviction = Json.object().put("apiVersion", "policy/v1").put("kind", "Eviction");
        eviction.putObject("metadata").put("name", pod.name());
        try {
            cluster().api().create(path(pod) + "/eviction?dryRun=All", eviction);
        } catch (RequestRefusedException e) {
            if (e.code() != 404 && !e.lacksRight() && !e.awaitsCheckpoint()) {
                reportedBlocked.add(pod);
                say(pod.qualifiedName() + " has to wait: " + e.getMessage());
            }
        }
    }

    private void say(String line) {
        if (!output.json()) {
            terminal().print(line);
        }
    }

    private static String path(PodRef pod) {
        return BerthClient.podsPath(pod.namespace()) + "/" + pod.name();
    }

    private static List<String> names(Set<PodRef> pods) {
        return pods.stream().map(PodRef::qualifiedName).toList();
    }
}
