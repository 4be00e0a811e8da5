package dev.berth.agent.checkpoint;

import dev.berth.api.CheckpointReport;
import java.time.Instant;
import java.time.format.DateTimeParseException;
import java.util.Optional;

/** What to do next about one booking's checkpoint. */
public sealed interface CheckpointStep {
    /** Nothing is asked, or the request has been met. */
    record Rest() implements CheckpointStep {}

    /** The request has reached no process yet. */
    record Deliver(CheckpointRequest request) implements CheckpointStep {}

    /** The signal is out, and the job has not answered. */
    record Await(String requestId, Instant signalledAt) implements CheckpointStep {}

    static CheckpointStep next(Optional<CheckpointRequest> request, Optional<CheckpointReport> report) {
        Optional<Instant> signalledAt = report.flatMap(CheckpointStep::signalledAt);
        boolean delivered =
                signalledAt.isPresent() && request.map(CheckpointRequest::id).equals(report.map(CheckpointReport::id));
        if (request.isPresent() && !delivered) {
            return new Deliver(request.get());
        }
        // A signal cannot be called back, so its answer is awaited even when the request has been cancelled.
        return report.filter(last -> last.state() == CheckpointReport.State.Signalled)
                .flatMap(last -> signalledAt.<CheckpointStep>map(at -> new Await(last.id(), at)))
                .orElseGet(Rest::new);
    }

    private static Optional<Instant> signalledAt(CheckpointReport report) {
        try {
            return Optional.ofNullable(report.signalledAt()).map(Instant::parse);
        } catch (DateTimeParseException e) {
            return Optional.empty();
        }
    }
}
