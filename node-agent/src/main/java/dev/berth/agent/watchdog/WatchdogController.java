package dev.berth.agent.watchdog;

import dev.berth.agent.AgentEvent;
import dev.berth.agent.checkpoint.Checkpointer;
import dev.berth.agent.checkpoint.PodFiles;
import dev.berth.agent.checkpoint.PodState;
import dev.berth.agent.ledger.Card;
import dev.berth.agent.ledger.Ledger;
import dev.berth.agent.ledger.Rules;
import dev.berth.agent.ledger.Survey;
import dev.berth.agent.process.HostProcesses;
import dev.berth.agent.process.Occupant;
import dev.berth.agent.process.ProcessId;
import dev.berth.api.Alarm;
import dev.berth.api.DisruptionCause;
import dev.berth.api.GrantAnswer;
import dev.berth.api.PowerPolicySpec;
import dev.berth.request.CheckpointSignal;
import java.time.Duration;
import java.util.ArrayList;
import java.util.Comparator;
import java.util.HashMap;
import java.util.HashSet;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import java.util.Set;
import java.util.function.Supplier;
import java.util.stream.Collectors;

/** Acts on the watchdog's verdict and on the health of the GPUs: it publishes warnings, and raises alarms on grants. */
public final class WatchdogController {
    private static final int NAMED_HOLDERS = 3;

    private final HostProcesses processes;
    private final PodFiles files;
    private final AgentEvent.Sink events;
    private final Supplier<String> ids;
    private final Watchdog watchdog = new Watchdog();
    private final CheckpointLoopBackoff backoff = new CheckpointLoopBackoff();
    private final Map<String, PodAlarmState> alarms = new HashMap<>();
    private int warnings;

    public WatchdogController(HostProcesses processes, PodFiles files, AgentEvent.Sink events, Supplier<String> ids) {
        this.processes = processes;
        this.files = files;
        this.events = events;
        this.ids = ids;
    }

    /** Returns the ledger with the alarms that the verdict and the health of the GPUs call for. */
    public Ledger raiseAlarms(
            Watchdog.Verdict verdict,
            Ledger ledger,
            Map<String, PodState> pods,
            Survey survey,
            Rules rules,
            PowerPolicySpec.Watchdog settings,
            Duration now) {
        alarms.keySet().removeIf(id -> ledger.answer(id).isEmpty());

        Ledger next = ledger;
        for (GrantAnswer booking : ledger.bookings()) {
            PodState pod = pods.get(booking.id());
            if (pod == null) {
                continue;
            }
            Optional<String> failure = rules.gpuFailure(booking, survey);
            Optional<Alarm> held =
                    Optional.ofNullable(booking.alarm()).filter(alarm -> alarm.cause() == DisruptionCause.GpuFailed);
            Optional<Finding.Alert> alert = Optional.ofNullable(verdict.alerts().get(booking.id()))
                    .filter(_ -> failure.isEmpty() && held.isEmpty() && pod.phase() != PodState.Phase.REMOVED);
            Optional<Alarm> alarm = alarms.computeIfAbsent(booking.id(), _ -> new PodAlarmState(backoff, events, ids))
                    .update(new PodAlarmState.Input(
                            booking, alert, settings, () -> checkHandlers(booking, pod, survey), now))
                    .or(() -> held.or(() -> failure.map(detail ->
                                    new Alarm("failed-" + booking.id(), DisruptionCause.GpuFailed, detail, null)))
                            .filter(_ -> canRunAgain(booking, pod)));
            next = next.alarm(booking.id(), alarm);
        }
        return next;
    }

    /** Judges one reading of the GPUs, and publishes its warnings. The pods are by grant ID. */
    public Watchdog.Verdict look(
            Ledger ledger,
            Map<String, PodState> pods,
            Survey survey,
            Rules rules,
            PowerPolicySpec.Watchdog settings,
            Duration now) {
        List<CardUse> gpus = new ArrayList<>();
        Set<String> unresponsive = new HashSet<>();
        for (Card gpu : survey.cards()) {
            if (gpu.measured() && rules.death(gpu.uuid()).isEmpty()) {
                gpus.add(CardUse.of(gpu, ledger, pods, files));
            } else {
                unresponsive.add(gpu.uuid());
            }
        }
        Watchdog.Verdict verdict = watchdog.look(gpus, unresponsive, settings, now);
        verdict.warnings().forEach(gpu -> warn(gpu, survey.card(gpu.uuid()).orElseThrow()));
        return verdict;
    }

    /**
     * Returns whether an emergency signal would reach a process, and warns if only a handler is missing. SIGTERM is never
     * an emergency signal, because it would end a job that should go on.
     */
    private boolean checkHandlers(GrantAnswer booking, PodState pod, Survey survey) {
        Optional<CheckpointSignal> signal = pod.signal().filter(named -> named != CheckpointSignal.SIGTERM);
        if (signal.isEmpty() || !pod.isActive() || pod.deleting()) {
            return false;
        }
        List<ProcessId> running = survey.processesOf(booking).stream()
                .filter(processes::isRunning)
                .toList();
        boolean caught = running.stream().anyMatch(process -> processes.catches(process.pid(), signal.get()));
        if (!caught && !running.isEmpty()) {
            events.publish(
                    booking.pod(),
                    AgentEvent.NoCheckpointHandler,
                    Checkpointer.describeMissingHandler(signal.get(), running));
        }
        return caught;
    }

    /** Only a pod with a controller can be queued again, and one that has succeeded need not be. */
    private static boolean canRunAgain(GrantAnswer booking, PodState pod) {
        return booking.pod().owner() != null && pod.phase() != PodState.Phase.SUCCEEDED;
    }

    /**
     * It names no pod, because the events of a GpuNode are stored in the namespace {@code default}. The count keeps
     * a warning from being dropped as a repeat of the last.
     */
    private void warn(CardUse use, Card card) {
        warnings++;
        String holders = card.occupants().stream()
                .sorted(Comparator.comparingLong((Occupant occupant) ->
                                occupant.listed().usedMiB().orElse(0))
                        .reversed())
                .limit(NAMED_HOLDERS)
                .map(occupant -> ", PID " + occupant.listed().pid())
                .collect(Collectors.joining());
        events.publishOnNode(
                AgentEvent.VramHigh,
                "GPU %s is %s%% full: %s of %s MiB%s (warning %s)."
                        .formatted(
                                card.index(), (int) use.percent(), use.usedMiB(), use.usableMiB(), holders, warnings));
    }
}
