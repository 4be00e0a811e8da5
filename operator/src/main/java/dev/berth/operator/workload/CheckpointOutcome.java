package dev.berth.operator.workload;

import dev.berth.api.CheckpointReport;
import dev.berth.api.CheckpointRequest;
import dev.berth.api.DisruptionCause;
import dev.berth.api.RequestedCheckpoint;
import dev.berth.api.RequestedCheckpoint.Outcome;
import dev.berth.operator.cache.GpuPod;
import java.util.Optional;

/** What has come of the checkpoint that a person asked for. Any outcome but Waiting is final. */
final class CheckpointOutcome {
    private CheckpointOutcome() {}

    static Optional<RequestedCheckpoint> next(
            Optional<RequestedCheckpoint> previous, Optional<String> asked, ObservedPod observed) {
        Optional<CheckpointRequest> request = observed.pod()
                .flatMap(pod -> pod.requests().checkpoint())
                .filter(each -> each.cause() == DisruptionCause.CheckpointRequested);
        // The request may have come and gone since the status was last written, and then only the report is left.
        String id = request.map(CheckpointRequest::id)
                .or(() -> asked.filter(each -> observed.report(each).isPresent()))
                .orElse(null);
        if (id == null) {
            return previous.map(each -> isOpen(each) ? new RequestedCheckpoint(each.id(), Outcome.Interrupted) : each);
        }
        return previous.filter(each -> each.id().equals(id) && !isOpen(each))
                .or(() -> Optional.of(new RequestedCheckpoint(
                        id,
                        outcome(observed, request.filter(each -> !each.closed()).isPresent(), observed.report(id)))));
    }

    private static Outcome outcome(ObservedPod observed, boolean open, Optional<CheckpointReport> report) {
        if (observed.pod().filter(GpuPod::ended).isPresent()
                || report.filter(each -> each.result() == CheckpointReport.Result.Exited)
                        .isPresent()) {
            return Outcome.Exited;
        }
        return switch (report.map(CheckpointReport::state).orElse(CheckpointReport.State.Signalled)) {
            case Acknowledged -> Outcome.Acknowledged;
            case NoHandler -> open ? Outcome.Waiting : Outcome.NoHandler;
            case NoProcess -> open ? Outcome.Waiting : Outcome.NoProcess;
            case Signalled, Unknown -> open ? Outcome.Waiting : Outcome.TimedOut;
        };
    }

    private static boolean isOpen(RequestedCheckpoint checkpoint) {
        return checkpoint.outcome() == Outcome.Waiting;
    }
}
