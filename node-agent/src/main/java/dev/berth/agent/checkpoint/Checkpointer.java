package dev.berth.agent.checkpoint;

import dev.berth.agent.admission.AdmissionPolicy;
import dev.berth.agent.admission.GrantLedger;
import dev.berth.agent.event.AgentEvent;
import dev.berth.agent.gpu.GpuSnapshot;
import dev.berth.agent.host.HostProcesses;
import dev.berth.agent.host.PodFiles;
import dev.berth.agent.host.ProcessId;
import dev.berth.api.CheckpointReport;
import dev.berth.api.GpuNodeStatus;
import dev.berth.api.GrantAnswer;
import dev.berth.request.CheckpointSignal;
import java.time.Duration;
import java.time.InstantSource;
import java.util.Collection;
import java.util.HashMap;
import java.util.HashSet;
import java.util.Map;
import java.util.Optional;
import java.util.Set;
import java.util.stream.Collectors;

/** Runs the checkpoints of all the node's pods, and writes their reports into the ledger. */
public final class Checkpointer {
    /**
     * The state of the checkpoints after a sync.
     *
     * @param interrupted the IDs of the grants whose pods, if they end now, end because of a signal
     * @param pending somebody waits for a signal, an acknowledgement or a result
     * @param awaitsWrite a signal is held back until the status has been written
     */
    public record Result(GrantLedger ledger, Set<String> interrupted, boolean pending, boolean awaitsWrite) {}

    private record Entry(PodCheckpointer checkpointer, PreStopRelease gate) {}

    private final HostProcesses processes;
    private final PodFiles files;
    private final AgentEvent.Sink events;
    private final InstantSource clock;
    private final Map<String, Entry> entries = new HashMap<>();

    public Checkpointer(HostProcesses processes, PodFiles files, AgentEvent.Sink events, InstantSource clock) {
        this.processes = processes;
        this.files = files;
        this.events = events;
        this.clock = clock;
    }

    /**
     * Advances each booked pod's checkpoint by one step.
     *
     * @param pods by grant ID
     * @param stored the status of this boot that the API server holds
     * @param inDanger the IDs of the grants whose pods the watchdog wants to checkpoint now
     */
    public Result advance(
            GrantLedger ledger,
            Map<String, PodState> pods,
            GpuSnapshot snapshot,
            AdmissionPolicy policy,
            GpuNodeStatus stored,
            Set<String> inDanger,
            Duration now) {
        entries.keySet().removeIf(id -> ledger.answer(id).isEmpty());
        GrantLedger next = ledger;
        Set<String> interrupted = new HashSet<>();
        boolean pending = false;
        boolean awaitsWrite = false;
        for (GrantAnswer booking : ledger.bookings()) {
            PodState pod = pods.get(booking.id());
            if (pod == null) {
                continue;
            }
            PodCheckpointer.Input input = new PodCheckpointer.Input(
                    pod,
                    new PodView(booking, snapshot, processes, files),
                    new StoredProcesses(stored, booking),
                    policy.gpuFailure(booking, snapshot).isPresent(),
                    inDanger.contains(booking.id()),
                    now);
            Entry entry = entries.computeIfAbsent(booking.id(), _ -> recover(input));
            Optional<CheckpointReport> report = entry.checkpointer().advance(input);
            if (report.isPresent() && !report.get().equals(booking.checkpoint())) {
                next = next.report(booking.id(), report.get());
            }
            entry.gate().update(input, entry.checkpointer(), clock.instant());
            if (entry.checkpointer().explainsExit(pod)) {
                interrupted.add(booking.id());
            }
            pending |= isPending(entry, input);
            awaitsWrite |= entry.checkpointer().delay() == PodCheckpointer.Delay.STATUS_WRITE;
        }
        return new Result(next, interrupted, pending, awaitsWrite);
    }

    public static String describeMissingHandler(CheckpointSignal signal, Collection<ProcessId> running) {
        return "No process of this pod on the GPU has a handler for %s (PID %s), so the signal is held back until one has."
                .formatted(signal, pids(running));
    }

    static String pids(Collection<ProcessId> processes) {
        return processes.stream()
                .map(ProcessId::pid)
                .sorted()
                .map(String::valueOf)
                .collect(Collectors.joining(", "));
    }

    private Entry recover(PodCheckpointer.Input input) {
        Optional<SentSignal> earlier =
                new SignalRecovery(input.pod(), input.host(), input.stored(), input.now(), clock.instant()).recover();
        return new Entry(new PodCheckpointer(earlier, events, clock), new PreStopRelease());
    }

    private boolean isPending(Entry entry, PodCheckpointer.Input input) {
        PodCheckpointer checkpointer = entry.checkpointer();
        boolean signalWanted = checkpointer.delay() != PodCheckpointer.Delay.NONE
                && input.pod().isActive()
                && SignalRequest.of(input.pod(), input.host().booking().id())
                        .filter(request -> request.deadline().isAfter(clock.instant()))
                        .isPresent();
        return signalWanted
                || checkpointer.awaitsAcknowledgement(input.now())
                || checkpointer.awaitsResult()
                || entry.gate().isWaiting();
    }
}
