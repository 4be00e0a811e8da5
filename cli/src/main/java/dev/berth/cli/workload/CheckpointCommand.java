package dev.berth.cli.workload;

import static java.util.Objects.requireNonNullElse;

import dev.berth.api.RequestedCheckpoint;
import dev.berth.api.WorkloadState;
import dev.berth.cli.kube.BerthClient;
import dev.berth.cli.model.CliException;
import dev.berth.cli.model.WorkloadView;
import dev.berth.cli.shell.Output;
import dev.berth.cli.shell.Polling;
import dev.berth.cli.shell.Subcommand;
import dev.berth.cli.text.Json;
import dev.berth.cli.text.Line;
import dev.berth.request.CheckpointSignal;
import dev.berth.request.GpuRequest;
import dev.berth.request.RequestKey;
import java.time.Duration;
import java.util.List;
import java.util.Map;
import java.util.Objects;
import java.util.Optional;
import java.util.UUID;
import org.jspecify.annotations.Nullable;
import picocli.CommandLine.Command;
import picocli.CommandLine.Mixin;
import picocli.CommandLine.Option;
import picocli.CommandLine.Parameters;

@Command(name = "checkpoint", description = "Ask a running workload to store a checkpoint, without evicting it.")
public final class CheckpointCommand extends Subcommand {
    private static final Duration MARGIN = Duration.ofSeconds(30);

    record Result(String namespace, String name, String pod, RequestedCheckpoint.Outcome outcome, String message) {}

    @Parameters(paramLabel = "WORKLOAD", description = "A GpuWorkload, or any pod of Berth's.")
    private String name = "";

    @Option(
            names = "--timeout",
            paramLabel = "TIME",
            description = "Default: the workload's checkpoint grace, and 30s.")
    private @Nullable Duration timeout;

    @Mixin
    private Output output;

    @Override
    protected int run() {
        BerthClient cluster = cluster();
        WorkloadView workload = cluster.workload(name);
        GpuRequest request = workload.request()
                .filter(each -> each.signal().isPresent())
                .orElseThrow(() -> new CliException(
                        workload.name() + " names no checkpoint signal, so none may be sent; start it with "
                                + (workload.mirror()
                                        ? RequestKey.CHECKPOINT_SIGNAL.annotation()
                                        : RequestKey.CHECKPOINT_SIGNAL.field())
                                + ": SIGUSR1"));
        String id = underWay(workload).orElseGet(() -> ask(cluster, workload));
        Duration limit = requireNonNullElse(timeout, request.checkpointGrace().plus(MARGIN));
        RequestedCheckpoint.Outcome outcome = Polling.until(
                limit,
                () -> outcome(workload, cluster.reread(workload), id),
                each -> each != RequestedCheckpoint.Outcome.Waiting);
        String pod = requireNonNullElse(workload.status().podName(), workload.name());
        Result result = new Result(
                workload.namespace(),
                workload.name(),
                pod,
                outcome,
                describe(outcome, pod, request.signal().orElseThrow()));
        boolean stored =
                outcome == RequestedCheckpoint.Outcome.Acknowledged || outcome == RequestedCheckpoint.Outcome.Exited;
        output.show(terminal(), result, stored ? List.of(Line.of(result.message())) : List.of());
        if (!stored) {
            throw new CliException(result.message());
        }
        return 0;
    }

    /** A second signal could reach a job that is still saving, so this run joins a request that is open. */
    private static Optional<String> underWay(WorkloadView workload) {
        return Optional.ofNullable(workload.status().checkpoint())
                .filter(open -> open.outcome() == RequestedCheckpoint.Outcome.Waiting
                        && workload.state() == WorkloadState.Checkpointing)
                .map(RequestedCheckpoint::id);
    }

    private static String ask(BerthClient cluster, WorkloadView workload) {
        String podUid = workload.status().podUid();
        if (workload.state() != WorkloadState.Running || podUid == null) {
            throw new CliException(workload.name() + " is " + workload.state()
                    + ", and only a Running workload can be asked; see kubectl berth why " + workload.name());
        }
        String id = RequestedCheckpoint.id(podUid, UUID.randomUUID().toString());
        cluster.api()
                .merge(
                        BerthClient.path(workload),
                        Json.tree(
                                Map.of("metadata", Map.of("annotations", Map.of(RequestedCheckpoint.ANNOTATION, id)))));
        return id;
    }

    static RequestedCheckpoint.Outcome outcome(WorkloadView asked, WorkloadView now, String id) {
        boolean gone = now.state().finished()
                || !Objects.equals(now.status().podUid(), asked.status().podUid());
        return Optional.ofNullable(now.status().checkpoint())
                .filter(each -> each.id().equals(id) && each.outcome() != RequestedCheckpoint.Outcome.Waiting)
                .map(RequestedCheckpoint::outcome)
                .orElse(gone ? RequestedCheckpoint.Outcome.Interrupted : RequestedCheckpoint.Outcome.Waiting);
    }

    private static String describe(RequestedCheckpoint.Outcome outcome, String pod, CheckpointSignal signal) {
        return pod
                + switch (outcome) {
                    case Acknowledged -> " has acknowledged its checkpoint.";
                    case Exited -> " exited on " + signal + ". That counts as a checkpoint, and not as finished work.";
                    case NoHandler ->
                        " has no process on the GPU that catches " + signal
                                + ", so none was sent; install a handler in the job.";
                    case NoProcess -> " has nothing on the GPU yet; try again once the job has started.";
                    case TimedOut ->
                        " did not acknowledge within its grace; have the job touch $BERTH_DIR/checkpoint once it has saved.";
                    case Interrupted -> " ended, or was evicted, before it answered; see kubectl berth why.";
                    case Waiting ->
                        " has not answered yet. The request stands; kubectl berth doctor checks the operator and the agent.";
                };
    }
}
