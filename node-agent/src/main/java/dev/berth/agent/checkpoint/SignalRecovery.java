package dev.berth.agent.checkpoint;

import dev.berth.agent.host.ProcessId;
import dev.berth.api.CheckpointReport;
import dev.berth.api.CheckpointReport.Result;
import dev.berth.api.CheckpointRequest;
import java.time.Duration;
import java.time.Instant;
import java.time.format.DateTimeParseException;
import java.util.HashSet;
import java.util.Optional;
import java.util.Set;
import org.jspecify.annotations.Nullable;

/**
 * Works out what an earlier run of the agent may have sent to a pod that this run sees for the first time. That run can
 * have died between a signal and its report, so a request with no report is assumed to have had its signal.
 */
record SignalRecovery(PodState pod, PodView host, StoredProcesses stored, Duration now, Instant wallNow) {
    /** Empty if no signal can affect the meaning of the pod's exit. */
    Optional<SentSignal> recover() {
        Optional<SignalRequest> found = SignalRequest.of(pod, host.booking().id());
        // The operator removes a request only when its signal no longer matters.
        if (found.isEmpty() || pod.signal().isEmpty()) {
            return Optional.empty();
        }
        SignalRequest request = found.get();
        CheckpointReport report = host.booking().checkpoint();
        // A deleted pod is interrupted in any case, so only the wait for its last known signal matters.
        if (report != null && (request.isAnsweredBy(report) || (pod.deleting() && report.signalled()))) {
            return report.resolved() ? Optional.empty() : Optional.of(resume(report));
        }
        return assume(request);
    }

    /**
     * Handles a request with no report yet. It takes over the last report's open result, and may have had a signal of
     * its own.
     */
    private Optional<SentSignal> assume(SignalRequest request) {
        // The operator writes a new checkpoint request only when the last one has been settled.
        boolean lastIsSettled = request.kind() == SignalRequest.Kind.CHECKPOINT && !request.closed();
        Optional<CheckpointReport> inherited =
                Optional.ofNullable(host.booking().checkpoint()).filter(last -> !last.resolved() && !lastIsSettled);
        boolean exited = !stored.known()
                || inherited.filter(last -> last.result() == Result.Exited).isPresent();
        boolean unresolved = inherited.filter(CheckpointReport::signalled).isPresent();
        if (!exited && !unresolved && stored.listed().isEmpty()) {
            return Optional.empty();
        }
        return Optional.of(signal(request.id(), null, exited));
    }

    private SentSignal resume(CheckpointReport report) {
        SentSignal signal = signal(report.id(), signalledAt(report), report.result() == Result.Exited);
        if (report.state() == CheckpointReport.State.Acknowledged) {
            signal.acknowledge(host, now);
        }
        return signal;
    }

    private SentSignal signal(String id, @Nullable Instant sentAt, boolean exited) {
        Instant at = sentAt == null || sentAt.isAfter(wallNow) ? wallNow : sentAt;
        // A process that has exited is no longer listed, and its file must not count for one that is.
        Optional<FileBaseline> baseline =
                exited ? Optional.empty() : Optional.of(new FileBaseline(at, Optional.empty()));
        return new SentSignal(
                id,
                sentAt,
                now.plus(pod.grace()).minus(Duration.between(at, wallNow)),
                new AcknowledgementTracker(expectedToAcknowledge(), baseline),
                new ContinuationTracker(exited ? Set.of() : stored.listed()),
                pod.requests().checkpoint().map(CheckpointRequest::restarts).orElse(pod.restarts()));
    }

    /** Returns the listed processes without those that have no handler, unless that would leave none. */
    private Set<ProcessId> expectedToAcknowledge() {
        Set<ProcessId> running = host.stillRunning(stored.listed());
        Set<ProcessId> expected = new HashSet<>(stored.listed());
        expected.removeAll(running);
        expected.addAll(host.catching(running, pod.signal().orElseThrow()));
        return expected.isEmpty() ? stored.listed() : expected;
    }

    private static @Nullable Instant signalledAt(CheckpointReport report) {
        try {
            return report.signalledAt() == null ? null : Instant.parse(report.signalledAt());
        } catch (DateTimeParseException e) {
            return null;
        }
    }
}
