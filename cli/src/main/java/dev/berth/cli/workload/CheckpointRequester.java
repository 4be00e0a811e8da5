package dev.berth.cli.workload;

import static java.util.Objects.requireNonNull;
import static java.util.Objects.requireNonNullElse;

import dev.berth.api.RequestedCheckpoint;
import dev.berth.api.WorkloadState;
import dev.berth.cli.kube.BerthClient;
import dev.berth.cli.model.CliException;
import dev.berth.cli.model.WorkloadView;
import dev.berth.cli.shell.Polling;
import dev.berth.cli.text.Json;
import dev.berth.request.CheckpointSignal;
import dev.berth.request.GpuRequest;
import dev.berth.request.RequestKey;
import java.time.Duration;
import java.util.Map;
import java.util.Objects;
import java.util.Optional;
import java.util.UUID;

/** Asks a workload for a checkpoint and waits for its answer, for the command and for the dashboard's button. */
public final class CheckpointRequester {
    private static final Duration MARGIN = Duration.ofSeconds(30);

    public record Result(
            String namespace, String name, String pod, RequestedCheckpoint.Outcome outcome, String message) {
        public boolean stored() {
            return outcome == RequestedCheckpoint.Outcome.Acknowledged || outcome == RequestedCheckpoint.Outcome.Exited;
        }
    }

    private CheckpointRequester() {}

    /** Says why this workload cannot be asked, if it cannot. */
    public static Optional<String> refusal(WorkloadView workload) {
        if (workload.request().flatMap(GpuRequest::signal).isEmpty()) {
            return Optional.of(workload.name() + " names no checkpoint signal, so none may be sent; start it with "
                    + (workload.mirror()
                            ? RequestKey.CHECKPOINT_SIGNAL.annotation()
                            : RequestKey.CHECKPOINT_SIGNAL.field())
                    + ": SIGUSR1");
        }
        boolean running =
                workload.state() == WorkloadState.Running && workload.status().podUid() != null;
        if (!running && underWay(workload).isEmpty()) {
            return Optional.of(workload.name() + " is " + workload.state()
                    + ", and only a Running workload can be asked; see kubectl berth why " + workload.name());
        }
        return Optional.empty();
    }

    /** Without a timeout, it waits for the workload's checkpoint grace and 30 s more. */
    public static Result request(BerthClient cluster, WorkloadView workload, Optional<Duration> timeout) {
        refusal(workload).ifPresent(why -> {
            throw new CliException(why);
        });
        GpuRequest request = workload.request().orElseThrow();
        String id = underWay(workload).orElseGet(() -> ask(cluster, workload));
        RequestedCheckpoint.Outcome outcome = Polling.until(
                timeout.orElse(request.checkpointGrace().plus(MARGIN)),
                () -> outcome(workload, cluster.reread(workload), id),
                each -> each != RequestedCheckpoint.Outcome.Waiting);
        String pod = requireNonNullElse(workload.status().podName(), workload.name());
        return new Result(
                workload.namespace(),
                workload.name(),
                pod,
                outcome,
                describe(outcome, pod, request.signal().orElseThrow()));
    }

    /** A second signal could reach a job that is still saving, so this run joins a request that is open. */
    private static Optional<String> underWay(WorkloadView workload) {
        return Optional.ofNullable(workload.status().checkpoint())
                .filter(open -> open.outcome() == RequestedCheckpoint.Outcome.Waiting
                        && workload.state() == WorkloadState.Checkpointing)
                .map(RequestedCheckpoint::id);
    }

    private static String ask(BerthClient cluster, WorkloadView workload) {
        String podUid = requireNonNull(workload.status().podUid());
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
