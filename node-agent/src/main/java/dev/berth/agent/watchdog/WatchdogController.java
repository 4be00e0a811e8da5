package dev.berth.agent.watchdog;

import dev.berth.agent.admission.AdmissionPolicy;
import dev.berth.agent.admission.GrantLedger;
import dev.berth.agent.checkpoint.Checkpointer;
import dev.berth.agent.checkpoint.PodState;
import dev.berth.agent.event.AgentEvent;
import dev.berth.agent.gpu.GpuDevice;
import dev.berth.agent.gpu.GpuProcess;
import dev.berth.agent.gpu.GpuSnapshot;
import dev.berth.agent.gpu.UnavailableReason;
import dev.berth.agent.host.HostProcesses;
import dev.berth.agent.host.PodFiles;
import dev.berth.agent.host.ProcessId;
import dev.berth.api.Alarm;
import dev.berth.api.DisruptionCause;
import dev.berth.api.FreezeReport;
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

/**
 * Acts on the watchdog's findings and on the health of the GPUs. It publishes warnings, and raises alarms on grants.
 */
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

    /** Returns the ledger with the alarms that the findings and the health of the GPUs call for. */
    public GrantLedger raiseAlarms(
            Watchdog.Evaluation evaluation,
            GrantLedger ledger,
            Map<String, PodState> pods,
            GpuSnapshot snapshot,
            AdmissionPolicy policy,
            PowerPolicySpec.Watchdog settings,
            Duration now) {
        alarms.keySet().removeIf(id -> ledger.answer(id).isEmpty());

        GrantLedger next = ledger;
        for (GrantAnswer booking : ledger.bookings()) {
            PodState pod = pods.get(booking.id());
            if (pod == null) {
                continue;
            }
            Optional<String> failure = policy.gpuFailure(booking, snapshot);
            Optional<Alarm> held =
                    Optional.ofNullable(booking.alarm()).filter(alarm -> alarm.cause() == DisruptionCause.GpuFailed);
            Optional<Finding.Alert> alert = Optional.ofNullable(
                            evaluation.alerts().get(booking.id()))
                    .filter(_ -> failure.isEmpty() && held.isEmpty() && pod.phase() != PodState.Phase.REMOVED);
            Optional<Alarm> alarm = alarms.computeIfAbsent(booking.id(), _ -> new PodAlarmState(backoff, events, ids))
                    .update(new PodAlarmState.Input(
                            booking, alert, settings, () -> checkHandlers(booking, pod, snapshot), now))
                    .or(() -> held.or(() -> failure.map(detail ->
                                    new Alarm("failed-" + booking.id(), DisruptionCause.GpuFailed, detail, null)))
                            .filter(_ -> canRunAgain(booking, pod) || isFrozenOnLostGpu(booking, snapshot)));
            next = next.alarm(booking.id(), alarm);
        }
        return next;
    }

    /** Judges one reading of the GPUs, and publishes its warnings. The pods are by grant ID. */
    public Watchdog.Evaluation evaluate(
            GrantLedger ledger,
            Map<String, PodState> pods,
            GpuSnapshot snapshot,
            AdmissionPolicy policy,
            PowerPolicySpec.Watchdog settings,
            Duration now) {
        List<GpuMemoryUse> gpus = new ArrayList<>();
        Set<String> unresponsive = new HashSet<>();
        for (GpuDevice gpu : snapshot.gpus()) {
            if (gpu.measured() && policy.failureReason(gpu.uuid()).isEmpty()) {
                GpuMemoryUse use = GpuMemoryUse.of(gpu, ledger, pods, files);
                gpus.add(use);
                use.pods().stream()
                        .filter(pod -> !pod.isOnWrongGpu()
                                && ledger.answer(pod.grantId())
                                        .map(GrantAnswer::cap)
                                        .isPresent())
                        .forEach(pod -> gpus.add(use.asSeenBy(pod)));
            } else {
                unresponsive.add(gpu.uuid());
            }
        }
        Watchdog.Evaluation evaluation = watchdog.evaluate(gpus, unresponsive, settings, now);
        evaluation.warnings().forEach(gpu -> warn(gpu, snapshot.gpu(gpu.uuid()).orElseThrow()));
        return evaluation;
    }

    /**
     * Returns whether an emergency signal would reach a process, and warns if only a handler is missing. SIGTERM is never
     * an emergency signal, because it would end a job that should go on.
     */
    private boolean checkHandlers(GrantAnswer booking, PodState pod, GpuSnapshot snapshot) {
        Optional<CheckpointSignal> signal = pod.signal().filter(named -> named != CheckpointSignal.SIGTERM);
        if (signal.isEmpty() || !pod.isActive() || pod.deleting()) {
            return false;
        }
        List<ProcessId> running = snapshot.processIdsOf(booking).stream()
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

    /** A running pod fails by itself when its GPU is lost. A frozen one would wait for ever. */
    private static boolean isFrozenOnLostGpu(GrantAnswer booking, GpuSnapshot snapshot) {
        return (booking.frozen() || booking.freezeIs(FreezeReport.State.Stuck))
                && booking.gpus().stream()
                        .flatMap(use -> snapshot.gpu(use.uuid()).stream())
                        .anyMatch(gpu -> gpu.failedWith(UnavailableReason.GPU_LOST));
    }

    /** Only a pod with a controller can be queued again, and one that has succeeded need not be. */
    private static boolean canRunAgain(GrantAnswer booking, PodState pod) {
        return booking.pod().owner() != null && pod.phase() != PodState.Phase.SUCCEEDED;
    }

    /**
     * It names no pod, because the events of a GpuNode are stored in the namespace {@code default}. The count keeps
     * a warning from being dropped as a repeat of the last.
     */
    private void warn(GpuMemoryUse use, GpuDevice gpu) {
        warnings++;
        String holders = gpu.processes().stream()
                .sorted(Comparator.comparingLong((GpuProcess process) ->
                                process.listed().usedMiB().orElse(0))
                        .reversed())
                .limit(NAMED_HOLDERS)
                .map(process -> ", PID " + process.listed().pid())
                .collect(Collectors.joining());
        events.publishOnNode(
                AgentEvent.VramHigh,
                "GPU %s is %s%% full: %s of %s MiB%s (warning %s)."
                        .formatted(
                                gpu.index(), (int) use.percent(), use.usedMiB(), use.usableMiB(), holders, warnings));
    }
}
