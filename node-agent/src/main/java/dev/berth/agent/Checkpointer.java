package dev.berth.agent;

import dev.berth.agent.checkpoint.CheckpointRequest;
import dev.berth.agent.checkpoint.CheckpointStep;
import dev.berth.agent.checkpoint.Delivery;
import dev.berth.agent.checkpoint.FileStamp;
import dev.berth.agent.process.HostProcesses;
import dev.berth.agent.checkpoint.PodFiles;
import dev.berth.agent.ledger.Ledger;
import dev.berth.agent.ledger.Survey;
import dev.berth.agent.process.Identity;
import dev.berth.agent.process.ProcessId;
import dev.berth.api.CheckpointReport;
import dev.berth.api.CheckpointReport.State;
import dev.berth.api.GrantAnswer;
import dev.berth.api.PodRef;
import dev.berth.request.CheckpointSignal;
import java.io.IOException;
import java.time.Duration;
import java.time.Instant;
import java.time.InstantSource;
import java.util.HashMap;
import java.util.HashSet;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import java.util.Set;
import java.util.stream.Collectors;

/** Delivers checkpoint signals, and writes what becomes of them into the ledger. */
final class Checkpointer {
    private record Key(String grantId, String requestId) {}

    private final HostProcesses proc;
    private final PodFiles folders;
    private final AgentEvent.Sink events;
    private final InstantSource clock;
    private final Map<Key, Delivery> awaited = new HashMap<>();

    Checkpointer(HostProcesses proc, PodFiles folders, AgentEvent.Sink events, InstantSource clock) {
        this.proc = proc;
        this.folders = folders;
        this.events = events;
        this.clock = clock;
    }

    /** Takes each booking's checkpoint one step on. The requests are by grant ID. */
    Ledger advance(Ledger ledger, Map<String, CheckpointRequest> requests, Survey survey) {
        awaited.keySet()
                .removeIf(key -> ledger.answer(key.grantId())
                        .map(GrantAnswer::checkpoint)
                        .filter(report -> report.id().equals(key.requestId()) && report.state() == State.Signalled)
                        .isEmpty());
        Ledger next = ledger;
        for (GrantAnswer booking : ledger.bookings()) {
            CheckpointStep step = CheckpointStep.next(
                    Optional.ofNullable(requests.get(booking.id())), Optional.ofNullable(booking.checkpoint()));
            Optional<CheckpointReport> report = switch (step) {
                case CheckpointStep.Rest _ -> Optional.empty();
                case CheckpointStep.Deliver deliver -> deliver(booking, deliver.request(), survey);
                case CheckpointStep.Await await -> lookForAnswer(booking, await, survey);
            };
            if (report.isPresent()) {
                next = next.report(booking.id(), report.get());
            }
        }
        return next;
    }

    /** Whether somebody still waits for one of these requests. */
    boolean isPending(Ledger ledger, Map<String, CheckpointRequest> requests) {
        return requests.entrySet().stream()
                .filter(entry -> entry.getValue().deadline().isAfter(clock.instant()))
                .anyMatch(entry -> ledger.answer(entry.getKey())
                        .filter(GrantAnswer::accepted)
                        .map(booking -> CheckpointStep.next(
                                Optional.of(entry.getValue()), Optional.ofNullable(booking.checkpoint())))
                        .filter(step -> !(step instanceof CheckpointStep.Rest))
                        .isPresent());
    }

    private Optional<CheckpointReport> deliver(GrantAnswer booking, CheckpointRequest request, Survey survey) {
        PodRef pod = booking.pod();
        Set<ProcessId> running = running(booking, survey);
        if (running.isEmpty()) {
            return survey.covers(booking)
                    ? Optional.of(new CheckpointReport(request.id(), State.NoProcess, null))
                    : Optional.empty();
        }
        List<ProcessId> catching = running.stream()
                .filter(process -> proc.catches(process.pid(), request.signal()))
                .toList();
        if (catching.isEmpty()) {
            events.publish(
                    pod,
                    AgentEvent.NoCheckpointHandler,
                    "No process of this pod on the GPU has a handler for %s (PID %s), so the signal is held back until one has."
                            .formatted(request.signal(), pids(running)));
            return Optional.of(new CheckpointReport(request.id(), State.NoHandler, null));
        }
        Delivery.Before before = new Delivery.Before.Seen(folders.stamp(pod.uid(), PodFiles.CHECKPOINT));
        Instant at = clock.instant();
        Set<ProcessId> signalled = new HashSet<>();
        for (ProcessId process : catching) {
            if (send(pod, process, request.signal())) {
                signalled.add(process);
            }
        }
        if (signalled.isEmpty()) {
            return Optional.empty();
        }
        awaited.put(new Key(booking.id(), request.id()), new Delivery(at, signalled, before));
        events.publish(
                pod,
                AgentEvent.CheckpointSignalled,
                "Sent %s to PID %s. %s".formatted(request.signal(), pids(signalled), request.why()));
        return Optional.of(new CheckpointReport(request.id(), State.Signalled, at.toString()));
    }

    private boolean send(PodRef pod, ProcessId process, CheckpointSignal signal) {
        try {
            return proc.signal(process, pod.uid(), signal);
        } catch (IOException e) {
            events.publish(
                    pod, AgentEvent.CheckpointSignalFailed, e.getMessage() + ". The agent needs hostPID and CAP_KILL.");
            return false;
        }
    }

    private Optional<CheckpointReport> lookForAnswer(GrantAnswer booking, CheckpointStep.Await step, Survey survey) {
        Key key = new Key(booking.id(), step.requestId());
        Delivery delivery = awaited.get(key);
        boolean processesKnown = delivery != null || survey.covers(booking);
        if (delivery == null) {
            // The status does not say whom an earlier run signalled, so all that are on the cards now must exit.
            delivery = new Delivery(step.signalledAt(), running(booking, survey), new Delivery.Before.Forgotten());
            if (processesKnown) {
                awaited.put(key, delivery);
            }
        }
        Optional<FileStamp> touch = folders.stamp(booking.pod().uid(), PodFiles.CHECKPOINT);
        Instant now = clock.instant();
        boolean touched = touch.isPresent() && delivery.acknowledgedBy(touch.get(), now);
        boolean exited = processesKnown && delivery.processes().stream().noneMatch(proc::isRunning);
        if (!touched && !exited) {
            return Optional.empty();
        }
        events.publish(
                booking.pod(),
                AgentEvent.CheckpointAcknowledged,
                "%s, seen %s ms after the signal."
                        .formatted(
                                touched ? "The job has stored its checkpoint" : "The signalled processes have exited",
                                Duration.between(delivery.at(), now).toMillis()));
        return Optional.of(new CheckpointReport(
                step.requestId(), State.Acknowledged, delivery.at().toString()));
    }

    private Set<ProcessId> running(GrantAnswer booking, Survey survey) {
        return survey.occupantsOf(booking)
                .flatMap(occupant -> occupant.identity().stream())
                .map(Identity::id)
                .distinct()
                .filter(proc::isRunning)
                .collect(Collectors.toSet());
    }

    private static String pids(Set<ProcessId> processes) {
        return processes.stream()
                .map(ProcessId::pid)
                .sorted()
                .map(String::valueOf)
                .collect(Collectors.joining(", "));
    }
}
