package dev.berth.agent;

import static java.util.Objects.requireNonNull;
import static java.util.Objects.requireNonNullElse;

import dev.berth.agent.checkpoint.CheckpointRequest;
import dev.berth.agent.watchdog.Finding;
import dev.berth.agent.watchdog.Plea;
import dev.berth.agent.watchdog.Quitters;
import dev.berth.agent.watchdog.Ward;
import dev.berth.api.Alarm;
import dev.berth.api.CheckpointReport;
import dev.berth.api.DisruptionCause;
import dev.berth.api.GrantAnswer;
import dev.berth.api.PowerPolicySpec;
import java.time.Duration;
import java.time.Instant;
import java.util.Optional;
import java.util.function.Supplier;
import java.util.function.Function;
import org.jspecify.annotations.Nullable;

/** One booking's dealings with the watchdog: its plea, the signal, and the alarm that tells the operator. */
final class Emergency {
    private record QuitterNote(Duration age, double cardPercent) {}

    private final Quitters quitters;
    private final AgentEvent.Sink events;
    private final Supplier<String> ids;
    private @Nullable Plea plea;
    private @Nullable Duration onCardSince;
    private @Nullable QuitterNote quitterNote;
    private boolean sent;
    private boolean fresh = true;

    Emergency(Quitters quitters, AgentEvent.Sink events, Supplier<String> ids) {
        this.ids = ids;
        this.quitters = quitters;
        this.events = events;
    }

    /** Starts a plea when a call first comes or becomes graver, and ends it with the call. */
    void hear(GrantAnswer booking, Optional<Finding.Call> call, PowerPolicySpec.Watchdog settings, Duration now) {
        if (onCardSince == null && booking.gpus().stream().anyMatch(use -> use.usedMiB() > 0)) {
            onCardSince = now;
        }
        boolean restarted = fresh;
        fresh = false;
        if (isEvicted(booking)) {
            if (plea == null && call.isPresent()) {
                plea = new Plea(requireNonNull(booking.alarm()).id(), call.get(), true, now);
            }
            return;
        }
        boolean overrun = call.orElse(null) instanceof Finding.Overrun;
        if (call.isEmpty()) {
            plea = null;
        } else if (overrun
                ? isNewOverrun(settings)
                : plea == null
                        && !quitters.spares(booking.pod(), call.get().card().percent())) {
            boolean evicts = overrun && settings.overrun() == PowerPolicySpec.Overrun.Evict;
            plea = new Plea(Plea.idFrom(ids.get()), call.get(), evicts, now);
            // An episode that is under way when the agent starts is the one that its last run signalled for.
            sent = restarted && !evicts && booking.checkpoint() != null && Plea.wasSent(booking.checkpoint());
            if (overrun) {
                events.publish(
                        booking.pod(),
                        AgentEvent.VramOverrun,
                        booking.pod().qualifiedName() + " overruns its grant. "
                                + call.get().words());
            }
        }
    }

    Optional<CheckpointRequest> request(
            GrantAnswer booking, Ward ward, boolean autoCheckpoint, Duration now, Instant clock) {
        Plea standing = plea;
        if (standing == null || !(standing.evicts() || autoCheckpoint)) {
            return Optional.empty();
        }
        boolean wanted = sent ? isAbout(booking.checkpoint(), standing.id()) : !standing.isHeld(ward, now);
        Instant deadline = clock.minus(now).plus(standing.since()).plus(ward.grace());
        return ward.emergencySignal()
                .filter(_ -> wanted)
                .map(signal -> new CheckpointRequest(
                        standing.id(), signal, standing.call().words(), deadline));
    }

    boolean isHeld(Ward ward, Duration now) {
        return plea != null && !sent && ward.emergencySignal().isPresent() && plea.isHeld(ward, now);
    }

    /** The alarm for an eviction. It is never called off, so that leaving the card on the signal clears nobody. */
    Optional<Alarm> eviction(GrantAnswer booking, Optional<Finding.Call> call) {
        Optional<Alarm> held = Optional.ofNullable(booking.alarm()).filter(_ -> isEvicted(booking));
        Plea standing = plea;
        if (standing == null || !standing.evicts()) {
            return held;
        }
        sent |= isAbout(booking.checkpoint(), standing.id());
        return call.filter(Finding.Overrun.class::isInstance)
                .map(latest -> standing.overrun(latest, held))
                .or(() -> held);
    }

    /** The alarm for a checkpoint, from just before the signal until the job has gone on. */
    Optional<Alarm> pressure(GrantAnswer booking, boolean held, Function<CheckpointReport, Aftermath.Fate> fateAfter) {
        CheckpointReport report = booking.checkpoint();
        if (plea != null && !sent && (held || isAbout(report, plea.id()))) {
            sent = !held;
            quitterNote = new QuitterNote(
                    plea.since().minus(requireNonNullElse(onCardSince, plea.since())),
                    plea.call().card().percent());
            return Optional.of(plea.pressure());
        }
        Alarm alarm = booking.alarm();
        if (alarm == null || report == null || !isAbout(report, alarm.id())) {
            return Optional.empty();
        }
        Aftermath.Fate fate = fateAfter.apply(report);
        if (fate == Aftermath.Fate.EXITED && quitterNote != null) {
            quitters.exited(booking.pod(), quitterNote.age(), quitterNote.cardPercent());
            quitterNote = null;
        }
        return fate == Aftermath.Fate.WENT_ON ? Optional.empty() : Optional.of(alarm);
    }

    private boolean isNewOverrun(PowerPolicySpec.Watchdog settings) {
        return plea == null
                || !(plea.call() instanceof Finding.Overrun)
                || (!plea.evicts() && settings.overrun() == PowerPolicySpec.Overrun.Evict);
    }

    private static boolean isEvicted(GrantAnswer booking) {
        return booking.alarm() != null && booking.alarm().cause() == DisruptionCause.VramOverrun;
    }

    /** Whether the report is of a signal that went out under this ID. */
    private static boolean isAbout(@Nullable CheckpointReport report, String id) {
        return report != null && report.id().equals(id) && report.signalledAt() != null;
    }
}
