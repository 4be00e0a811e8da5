package dev.berth.agent.checkpoint;

import dev.berth.api.CheckpointReport;
import dev.berth.api.CheckpointReport.Result;
import dev.berth.api.CheckpointReport.State;
import java.time.Duration;
import java.time.Instant;
import java.util.Optional;
import org.jspecify.annotations.Nullable;

/** A signal that was sent, or that an earlier run of the agent may have sent, and what has become of it. */
final class SentSignal {
    private final @Nullable Instant sentAt;
    private final Duration graceEnd;
    private final AcknowledgementTracker acknowledgement;
    private final ContinuationTracker continuation;
    private String requestId;
    private boolean acknowledged;
    private int restarts;

    /**
     * @param sentAt null if the signal is only assumed
     * @param restarts the pod's restart count in the container run that was signalled
     */
    SentSignal(
            String requestId,
            @Nullable Instant sentAt,
            Duration graceEnd,
            AcknowledgementTracker acknowledgement,
            ContinuationTracker continuation,
            int restarts) {
        this.requestId = requestId;
        this.sentAt = sentAt;
        this.graceEnd = graceEnd;
        this.acknowledgement = acknowledgement;
        this.continuation = continuation;
        this.restarts = restarts;
    }

    /** Looks at the pod, and returns a sentence if the checkpoint has just been acknowledged. */
    Optional<String> update(PodState pod, PodView host, Duration now, Instant wallNow) {
        Optional<String> news = Optional.empty();
        boolean graceOver = now.compareTo(graceEnd) >= 0;
        boolean followed = result() == null || awaitsAcknowledgement(now);
        if (!acknowledged && followed && acknowledgement.update(host, wallNow)) {
            acknowledge(host, now);
            news = Optional.ofNullable(sentAt).map(at -> describeAcknowledgement(Duration.between(at, wallNow)));
        } else if (graceOver && !continuation.hasStarted()) {
            continuation.start(host, now);
        }
        continuation.update(host, now);
        if (result() == null) {
            // The processes still run, so any restart that the kubelet has reported came before the signal.
            restarts = pod.restarts();
        }
        return news;
    }

    void acknowledge(PodView host, Duration now) {
        acknowledged = true;
        continuation.start(host, now);
    }

    /** Whether a process that is known to have been signalled may still be saving, within its grace. */
    boolean awaitsAcknowledgement(Duration now) {
        return sentAt != null && !acknowledged && now.compareTo(graceEnd) < 0;
    }

    /** Whether an exit of the pod would now be due to this signal. */
    boolean leavesDoubt() {
        return result() != Result.Continued;
    }

    /** Whether the signalled processes have exited and a container has been started again in their place. */
    boolean belongsToEarlierRun(PodState pod) {
        return result() == Result.Exited && pod.restarts() > restarts;
    }

    boolean isFor(String id) {
        return requestId.equals(id);
    }

    /** Makes this signal the answer to a later request, which gets no signal of its own. */
    void transferTo(String id) {
        requestId = id;
    }

    ContinuationTracker continuation() {
        return continuation;
    }

    @Nullable
    Result result() {
        return continuation.result();
    }

    CheckpointReport report() {
        return new CheckpointReport(
                requestId,
                acknowledged ? State.Acknowledged : State.Signalled,
                sentAt == null ? null : sentAt.toString(),
                result());
    }

    private String describeAcknowledgement(Duration delay) {
        return "%s, seen %s ms after the signal."
                .formatted(
                        acknowledgement.allExited()
                                ? "The signalled processes have exited"
                                : "The job has stored its checkpoint",
                        delay.toMillis());
    }
}
