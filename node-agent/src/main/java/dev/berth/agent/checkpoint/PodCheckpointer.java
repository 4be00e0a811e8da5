package dev.berth.agent.checkpoint;

import dev.berth.agent.event.AgentEvent;
import dev.berth.agent.host.FileStamp;
import dev.berth.agent.host.ProcessId;
import dev.berth.api.Alarm;
import dev.berth.api.CheckpointReport;
import dev.berth.api.CheckpointReport.Result;
import dev.berth.api.CheckpointReport.State;
import dev.berth.api.DisruptionCause;
import dev.berth.api.EvictionRequest;
import dev.berth.api.FreezeReport;
import dev.berth.api.GrantAnswer;
import dev.berth.request.CheckpointSignal;
import java.io.IOException;
import java.time.Duration;
import java.time.Instant;
import java.time.InstantSource;
import java.util.HashSet;
import java.util.Map;
import java.util.Optional;
import java.util.Set;
import org.jspecify.annotations.Nullable;

/** Sends one pod the signal for each request, and reports what became of it. */
final class PodCheckpointer {
    /**
     * What one sync knows of the pod.
     *
     * @param inDanger the watchdog wants the pod to checkpoint now
     * @param now from a clock that never steps
     */
    record Input(
            PodState pod, PodView host, StoredProcesses stored, boolean gpuFailed, boolean inDanger, Duration now) {}

    /** Why a signal that is wanted cannot be sent in this sync. */
    enum Delay {
        NONE,
        /** The pod has no GPU process with a handler. */
        NO_RECEIVER,
        /** The stored status does not list the processes yet. */
        STATUS_WRITE,
        /** A Job would count the exit, the emergency or the gang's time has not come, the pod is locked, the driver does not answer, or the kernel refused. */
        OTHER
    }

    private final AgentEvent.Sink events;
    private final InstantSource clock;
    private @Nullable SentSignal signal;
    private @Nullable CheckpointReport report;
    private boolean lastSignalIsOver;
    private Delay delay = Delay.NONE;

    /** {@code recovered} is what an earlier run of the agent sent or may have sent. */
    PodCheckpointer(Optional<SentSignal> recovered, AgentEvent.Sink events, InstantSource clock) {
        this.signal = recovered.orElse(null);
        this.events = events;
        this.clock = clock;
    }

    /** Advances the checkpoint by one step, and returns the report for the pod's grant. */
    Optional<CheckpointReport> advance(Input input) {
        report = input.host().booking().checkpoint();
        delay = Delay.NONE;
        followSignal(input);
        Optional<SignalRequest> request =
                SignalRequest.of(input.pod(), input.host().booking().id());
        // A request that may have had the signal gets its result before that signal is forgotten.
        if (signal != null
                && signal.belongsToEarlierRun(input.pod())
                && (request.isEmpty()
                        || !signal.isFor(request.get().id())
                        || request.get().isAnsweredBy(report))) {
            signal = null;
        }
        noteLastSignal(input);
        request.filter(open -> !open.isAnsweredBy(report)).ifPresent(open -> answer(open, input));
        noteLastSignal(input);
        return Optional.ofNullable(report);
    }

    /** Sends no signal from now on, because the pod's containers are about to be stopped. */
    void stopSignalling() {
        lastSignalIsOver = true;
    }

    Delay delay() {
        return delay;
    }

    boolean awaitsAcknowledgement(Duration now) {
        return signal != null && signal.awaitsAcknowledgement(now);
    }

    boolean awaitsResult() {
        return signal != null && signal.result() == null;
    }

    /** Whether an exit now means unfinished work. After the signal of an eviction that still stands, it always does. */
    boolean explainsExit(PodState pod) {
        return (signal != null && signal.leavesDoubt())
                || pod.requests()
                        .eviction()
                        .map(EvictionRequest::id)
                        .filter(this::isReportedSignalled)
                        .isPresent();
    }

    private void followSignal(Input input) {
        if (signal == null) {
            return;
        }
        signal.update(input.pod(), input.host(), input.now(), clock.instant())
                .ifPresent(
                        news -> events.publish(input.host().booking().pod(), AgentEvent.CheckpointAcknowledged, news));
        if (report != null && report.signalled() && signal.isFor(report.id())) {
            report = signal.report();
        }
    }

    /** A pod that is being deleted gets one signal, whichever requests come and go after it. */
    private void noteLastSignal(Input input) {
        lastSignalIsOver |= isReportedSignalled(
                        SignalRequest.deletionId(input.host().booking().id()))
                || (input.pod().deleting()
                        && input.pod()
                                .requests()
                                .eviction()
                                .map(EvictionRequest::id)
                                .filter(this::isReportedSignalled)
                                .isPresent());
    }

    private boolean isReportedSignalled(String id) {
        return report != null && report.id().equals(id) && report.signalled();
    }

    private void answer(SignalRequest request, Input input) {
        PodState pod = input.pod();
        // What a failed GPU holds may be corrupt, and must not replace a good checkpoint.
        boolean gpuFailed = input.gpuFailed() || pod.isEvictedFor(DisruptionCause.GpuFailed);
        if (request.closed() || lastSignalIsOver) {
            close(request, input);
        } else if (pod.signal().isPresent() && !gpuFailed) {
            deliver(request, pod.signal().get(), input);
        } else if (hasExited()) {
            close(request, input);
        }
    }

    /**
     * Answers a request that gets no signal of its own. It takes over any earlier signal whose result is still open.
     */
    private void close(SignalRequest request, Input input) {
        if (signal != null && (signal.leavesDoubt() || signal.isFor(request.id()))) {
            signal.transferTo(request.id());
            report = signal.report();
        } else if (request.kind() == SignalRequest.Kind.CHECKPOINT
                && report != null
                && report.id()
                        .equals(SignalRequest.deletionId(input.host().booking().id()))) {
            // The deletion's report has replaced this request's, so the request may have had a signal.
            report = new CheckpointReport(request.id(), State.NoProcess, null, Result.Exited);
        } else {
            State state = report != null && report.id().equals(request.id()) ? report.state() : State.NoProcess;
            report = new CheckpointReport(request.id(), state, null, Result.NotSignalled);
        }
    }

    private void deliver(SignalRequest request, CheckpointSignal named, Input input) {
        PodView host = input.host();
        boolean runHasEnded = !input.pod().isActive() || isForEarlierRun(request, input.pod());
        Set<ProcessId> running = runHasEnded ? Set.of() : host.gpuProcesses();
        Set<ProcessId> catching = host.catching(running, named);
        if (running.isEmpty() && (runHasEnded || host.isFullyListed())) {
            reportNoReceiver(request, State.NoProcess);
        } else if (running.isEmpty()) {
            delay = Delay.OTHER;
        } else if (catching.isEmpty()) {
            events.publish(
                    host.booking().pod(),
                    AgentEvent.NoCheckpointHandler,
                    Checkpointer.describeMissingHandler(named, running));
            reportNoReceiver(request, State.NoHandler);
        } else if (input.pod().trackedByJob()
                || mayBeLocked(host.booking())
                || awaitsDanger(request, input)
                || !input.pod().requests().isSignalDue(clock.instant())) {
            delay = Delay.OTHER;
        } else if (input.pod().deleting() || hasExited() || input.stored().permitSignalTo(catching)) {
            // In the first two cases the work is unfinished whatever follows, so a crash could lose nothing.
            send(request, named, catching, input);
        } else {
            delay = Delay.STATUS_WRITE;
        }
    }

    /** A locked process would act on the signal only after its thaw, when its exit might pass for finished work. */
    private static boolean mayBeLocked(GrantAnswer booking) {
        FreezeReport freeze = booking.freeze();
        return freeze != null && freeze.state() != FreezeReport.State.Refused && !booking.frozen();
    }

    /** An emergency request can be stored before the danger comes, and can outlast its alarm. */
    private static boolean awaitsDanger(SignalRequest request, Input input) {
        Alarm alarm = input.host().booking().alarm();
        return request.kind() == SignalRequest.Kind.CHECKPOINT
                && input.pod().requests().cause().equals(Optional.of(DisruptionCause.MemoryPressure))
                && !(input.inDanger() && alarm != null && alarm.id().equals(request.id()));
    }

    /** The operator would take the restart for one that followed the signal, and would trust the pod's exit too soon. */
    private static boolean isForEarlierRun(SignalRequest request, PodState pod) {
        return request.kind() == SignalRequest.Kind.CHECKPOINT
                && pod.requests()
                        .checkpoint()
                        .filter(asked -> asked.restarts() < pod.restarts())
                        .isPresent();
    }

    /** An inherited {@code Exited} is reported at once, since this report replaces the only stored record of it. */
    private void reportNoReceiver(SignalRequest request, State state) {
        delay = Delay.NO_RECEIVER;
        report = new CheckpointReport(request.id(), state, null, hasExited() ? Result.Exited : null);
    }

    private boolean hasExited() {
        return signal != null && signal.result() == Result.Exited;
    }

    private void send(SignalRequest request, CheckpointSignal named, Set<ProcessId> catching, Input input) {
        PodView host = input.host();
        Map<String, FileStamp> before = host.acknowledgementFiles();
        Instant at = clock.instant();
        Set<ProcessId> signalled = new HashSet<>();
        for (ProcessId process : catching) {
            try {
                if (host.processes().signal(process, host.podUid(), named)) {
                    signalled.add(process);
                }
            } catch (IOException e) {
                events.publish(
                        host.booking().pod(),
                        AgentEvent.CheckpointSignalFailed,
                        e.getMessage() + ". The agent needs hostPID and CAP_KILL.");
            }
        }
        if (signalled.isEmpty()) {
            delay = Delay.OTHER;
            return;
        }
        signal = new SentSignal(
                request.id(),
                at,
                input.now().plus(input.pod().grace()),
                new AcknowledgementTracker(signalled, Optional.of(new FileBaseline(at, Optional.of(before)))),
                signal == null
                        ? new ContinuationTracker(signalled)
                        : signal.continuation().followedBy(signalled),
                input.pod().restarts());
        report = signal.report();
        events.publish(
                host.booking().pod(),
                AgentEvent.CheckpointSignalled,
                "Sent %s to PID %s. %s".formatted(named, Checkpointer.pids(signalled), request.detail()));
    }
}
