package dev.berth.operator.story;

import dev.berth.api.CheckpointReport;
import dev.berth.api.Displacement;
import dev.berth.api.DisruptionCause;
import dev.berth.api.GrantAnswer;
import dev.berth.api.RequestedCheckpoint;
import dev.berth.api.RequestedCheckpoint.Outcome;
import dev.berth.operator.state.PodRecord;
import java.util.Optional;

/** What has come of the checkpoint that a person asked for. Any outcome but Waiting is final. */
final class CheckpointStory {
    private CheckpointStory() {}

    static Optional<RequestedCheckpoint> next(
            Optional<RequestedCheckpoint> previous, PodRecord pod, Optional<GrantAnswer> answer) {
        Optional<Displacement> record =
                pod.displacement().filter(each -> each.cause() == DisruptionCause.CheckpointRequested);
        if (record.isEmpty()) {
            return previous.map(each -> isOpen(each) ? new RequestedCheckpoint(each.id(), Outcome.Interrupted) : each);
        }
        String id = record.get().id();
        Optional<CheckpointReport.State> state = answer.map(GrantAnswer::checkpoint)
                .filter(report -> report.id().equals(id))
                .map(CheckpointReport::state);
        return previous.filter(each -> each.id().equals(id) && !isOpen(each))
                .or(() -> Optional.of(new RequestedCheckpoint(id, outcome(pod, record.get(), state))));
    }

    private static Outcome outcome(PodRecord pod, Displacement record, Optional<CheckpointReport.State> state) {
        if (pod.ended()) {
            return Outcome.Exited;
        }
        if (!record.cancelled()) {
            return Outcome.Waiting;
        }
        return switch (state.orElse(CheckpointReport.State.Signalled)) {
            case Acknowledged -> Outcome.Acknowledged;
            case NoHandler -> Outcome.NoHandler;
            case NoProcess -> Outcome.NoProcess;
            case Signalled, Unknown -> Outcome.TimedOut;
        };
    }

    private static boolean isOpen(RequestedCheckpoint checkpoint) {
        return checkpoint.outcome() == Outcome.Waiting;
    }
}
