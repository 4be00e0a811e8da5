package dev.berth.agent.freeze;

import dev.berth.agent.admission.GrantLedger;
import dev.berth.agent.gpu.GpuDevice;
import dev.berth.agent.gpu.GpuProcess;
import dev.berth.agent.gpu.GpuSnapshot;
import dev.berth.agent.gpu.ProcessInfo;
import dev.berth.agent.gpu.SensorSample;
import dev.berth.agent.telemetry.NodeSnapshot;
import dev.berth.api.FreezeReport;
import dev.berth.api.GrantAnswer;
import java.time.Duration;
import java.time.InstantSource;
import java.time.temporal.ChronoUnit;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import java.util.Set;

/** Finds the running pods that do no GPU work. A pod counts as working whenever the driver cannot tell. */
public final class IdleTracker {
    /** A shorter pause is not reported, so that the gaps between a job's steps cause no writes. */
    private static final Duration SHORTEST = Duration.ofSeconds(10);

    /** When a pod last worked, on both clocks, and what its processes held then. */
    private record LastWork(Duration uptime, String since, List<ProcessInfo> held) {}

    private final Map<String, LastWork> byGrant = new HashMap<>();
    private final boolean hasSensors;
    private final InstantSource clock;

    public IdleTracker(boolean hasSensors, InstantSource clock) {
        this.hasSensors = hasSensors;
        this.clock = clock;
    }

    /** Returns the ledger with the time since which each pod has been idle. {@code running} holds grant IDs. */
    public GrantLedger update(GrantLedger ledger, Set<String> running, GpuSnapshot snapshot, Duration now) {
        byGrant.keySet().retainAll(running);
        GrantLedger next = ledger;
        for (GrantAnswer booking : ledger.bookings()) {
            if (!running.contains(booking.id())) {
                next = next.idle(booking.id(), Optional.empty());
            } else if (booking.frozen()) {
                byGrant.remove(booking.id());
            } else if (!booking.freezeIs(FreezeReport.State.Freezing)) {
                LastWork last = lastWork(booking, snapshot, now);
                byGrant.put(booking.id(), last);
                next = next.idle(booking.id(), Optional.of(last.since).filter(_ -> isIdle(last, now)));
            }
        }
        return next;
    }

    /** Takes in the GPUs' utilisation, and returns whether a pod that was idle has worked. */
    public boolean onTelemetry(NodeSnapshot telemetry, List<GrantAnswer> bookings) {
        boolean woke = false;
        for (GrantAnswer booking : bookings) {
            LastWork last = byGrant.get(booking.id());
            if (last != null && works(booking, telemetry)) {
                woke |= booking.idleSince() != null;
                byGrant.put(booking.id(), workAt(telemetry.at(), last.held));
            }
        }
        return woke;
    }

    /** Whether a pod has a process that seems idle, whose next short burst of work must not be missed. */
    public boolean hasIdleProcess(Duration now) {
        return byGrant.values().stream().anyMatch(last -> !last.held.isEmpty() && isIdle(last, now));
    }

    private LastWork lastWork(GrantAnswer booking, GpuSnapshot snapshot, Duration now) {
        List<ProcessInfo> held =
                snapshot.processesOf(booking).map(GpuProcess::listed).toList();
        LastWork last = byGrant.get(booking.id());
        if (booking.paused() || !snapshot.covers(booking) || (!held.isEmpty() && !hasSensors)) {
            return workAt(now, held);
        }
        if (last == null) {
            String stored = booking.idleSince();
            return stored == null ? workAt(now, held) : new LastWork(now.minus(SHORTEST), stored, held);
        }
        return last.held.equals(held) ? last : workAt(now, held);
    }

    private LastWork workAt(Duration now, List<ProcessInfo> held) {
        return new LastWork(now, clock.instant().truncatedTo(ChronoUnit.SECONDS).toString(), held);
    }

    private static boolean isIdle(LastWork last, Duration now) {
        return now.minus(last.uptime).compareTo(SHORTEST) >= 0;
    }

    private static boolean works(GrantAnswer booking, NodeSnapshot telemetry) {
        for (GpuDevice gpu : telemetry.gpus().gpus()) {
            SensorSample sample = telemetry.sensorsOf(gpu).sample();
            for (GpuProcess process : gpu.processes()) {
                if (process.belongsTo(booking.pod().uid()) && mayHaveWorked(process.listed(), sample)) {
                    return true;
                }
            }
        }
        return false;
    }

    /** Any process may have done the work of a GPU whose processes account for less than half of its utilisation. */
    static boolean mayHaveWorked(ProcessInfo process, SensorSample sample) {
        // The driver gives the work of MPS clients under their server's PID.
        if (sample.peakPercentByPid().isEmpty() || process.kind() == ProcessInfo.Kind.Mps) {
            return sample.utilizationPercent().orElse(100) > 0;
        }
        Map<Long, Integer> peaks = sample.peakPercentByPid().get();
        int accounted = peaks.values().stream().mapToInt(Integer::intValue).sum();
        return peaks.getOrDefault(process.pid(), 0) > 0
                || 2 * accounted < sample.utilizationPercent().orElse(0);
    }
}
