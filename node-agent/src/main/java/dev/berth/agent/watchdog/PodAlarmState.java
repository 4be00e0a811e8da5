package dev.berth.agent.watchdog;

import static java.util.Objects.requireNonNullElse;

import dev.berth.agent.event.AgentEvent;
import dev.berth.api.Alarm;
import dev.berth.api.CheckpointReport;
import dev.berth.api.DisruptionCause;
import dev.berth.api.GrantAnswer;
import dev.berth.api.PowerPolicySpec;
import java.time.Duration;
import java.util.Comparator;
import java.util.Optional;
import java.util.function.BooleanSupplier;
import java.util.function.Supplier;
import java.util.stream.Stream;
import org.jspecify.annotations.Nullable;

/** Turns the watchdog's alerts about one pod into the alarm on its grant: one alarm for each episode. */
final class PodAlarmState {
    private static final String ID_PREFIX = "watchdog-";
    private static final long EXACT_SECONDS = 32;

    /**
     * What one sync knows of the pod.
     *
     * @param canCheckpoint whether an emergency signal would reach a process; asked only when an alarm is due
     */
    record Input(
            GrantAnswer booking,
            Optional<Finding.Alert> alert,
            PowerPolicySpec.Watchdog settings,
            BooleanSupplier canCheckpoint,
            Duration now) {}

    /**
     * A time in which the watchdog keeps alerting about the pod.
     *
     * @param early the GPU is not critical yet, so the signal is held back
     */
    private record Episode(String alarmId, boolean overrun, boolean early, Duration since) {}

    /** The circumstances of the latest alarm for memory pressure, kept until its checkpoint has a result. */
    private record Raised(String alarmId, Duration podAge, double gpuPercent) {}

    private final CheckpointLoopBackoff backoff;
    private final AgentEvent.Sink events;
    private final Supplier<String> ids;
    private @Nullable Episode episode;
    private @Nullable Raised raised;
    private @Nullable Duration onGpuSince;
    private boolean answered;
    private boolean firstPass = true;

    PodAlarmState(CheckpointLoopBackoff backoff, AgentEvent.Sink events, Supplier<String> ids) {
        this.backoff = backoff;
        this.events = events;
        this.ids = ids;
    }

    /** Whether the grant carries an alarm of the watchdog's, or the report of an emergency signal. */
    static boolean wasAlarmed(GrantAnswer booking) {
        return (booking.alarm() != null && booking.alarm().id().startsWith(ID_PREFIX))
                || lastRunsAlarmId(booking).isPresent();
    }

    /** Takes in one sync, and returns the alarm that the grant should now carry. */
    Optional<Alarm> update(Input input) {
        GrantAnswer booking = input.booking();
        if (onGpuSince == null && booking.gpus().stream().anyMatch(use -> use.usedMiB() > 0)) {
            onGpuSince = input.now();
        }
        noteResult(booking);
        Optional<Alarm> alarm = overrunAlarm(input).or(() -> pressureAlarm(input));
        firstPass = false;
        return alarm;
    }

    private void noteResult(GrantAnswer booking) {
        CheckpointReport report = booking.checkpoint();
        if (raised != null && report != null && report.id().equals(raised.alarmId()) && report.result() != null) {
            if (report.result() == CheckpointReport.Result.Exited) {
                backoff.exited(booking.pod(), raised.podAge(), raised.gpuPercent());
            }
            raised = null;
        }
    }

    /** This alarm is never withdrawn, so that a pod cannot clear itself by leaving the GPU on the signal. */
    private Optional<Alarm> overrunAlarm(Input input) {
        Optional<Alarm> held = Optional.ofNullable(input.booking().alarm())
                .filter(alarm -> alarm.cause() == DisruptionCause.VramOverrun);
        boolean evicts = held.isPresent() || input.settings().overrun() == PowerPolicySpec.Overrun.Evict;
        if (!evicts || !(input.alert().orElse(null) instanceof Finding.Overrun overrun)) {
            return held;
        }
        if (held.isEmpty()) {
            publishOverrun(input.booking(), overrun);
        }
        // Each change is a write, so the time only falls, and a long one falls by halves.
        Optional<Long> forecast = overrun.timeLeft()
                .map(Duration::toSeconds)
                .map(left -> left > EXACT_SECONDS ? Long.highestOneBit(left) : left);
        Optional<Long> seconds = Stream.concat(forecast.stream(), held.map(Alarm::secondsToFull).stream())
                .min(Comparator.naturalOrder());
        return Optional.of(new Alarm(
                held.map(Alarm::id).orElseGet(this::newId),
                DisruptionCause.VramOverrun,
                overrun.describe(),
                seconds.orElse(null)));
    }

    /** This alarm lasts until its signal has been sent, its request has a result, or the episode ends. */
    private Optional<Alarm> pressureAlarm(Input input) {
        if (input.alert().isEmpty()) {
            episode = null;
            return Optional.empty();
        }
        Finding.Alert alert = input.alert().get();
        GrantAnswer booking = input.booking();
        episode = carriedOver(booking, alert);
        if (startsEpisode(booking, alert)) {
            startEpisode(booking, alert, input.now());
        }
        Episode current = episode;
        if (current == null || answered) {
            return Optional.empty();
        }
        Duration podAge = current.since().minus(requireNonNullElse(onGpuSince, current.since()));
        raised = new Raised(current.alarmId(), podAge, alert.gpu().percent());
        answered = answerTo(current.alarmId(), booking).isPresent();
        if (answered
                || !input.settings().autoCheckpoint()
                || !input.canCheckpoint().getAsBoolean()) {
            return Optional.empty();
        }
        // The alarm keeps its first figures, because each change is a write.
        return Optional.ofNullable(booking.alarm())
                .filter(held -> held.id().equals(current.alarmId()))
                .or(() -> Optional.of(
                        new Alarm(current.alarmId(), DisruptionCause.MemoryPressure, alert.describe(), null)));
    }

    /** The episode, if it goes on under this alert. An early alarm whose request ended unused must be raised again. */
    private @Nullable Episode carriedOver(GrantAnswer booking, Finding.Alert alert) {
        boolean early = alert instanceof Finding.Approaching;
        if (episode == null || !episode.early()) {
            return early ? null : episode;
        }
        boolean unused = answerTo(episode.alarmId(), booking)
                .filter(report -> early || !report.signalled())
                .isPresent();
        return unused ? null : new Episode(episode.alarmId(), false, early, episode.since());
    }

    /** The report that the alarm's request has had its signal, or will get none. */
    private static Optional<CheckpointReport> answerTo(String alarmId, GrantAnswer booking) {
        return Optional.ofNullable(booking.checkpoint())
                .filter(report -> report.id().equals(alarmId) && (report.signalled() || report.result() != null));
    }

    private boolean startsEpisode(GrantAnswer booking, Finding.Alert alert) {
        return alert instanceof Finding.Overrun
                ? episode == null || !episode.overrun()
                : episode == null && !backoff.exempts(booking.pod(), alert.gpu().percent());
    }

    private void startEpisode(GrantAnswer booking, Finding.Alert alert, Duration now) {
        // An alarm that is still raised keeps its ID, for which the operator may already have written a request.
        String id = Optional.ofNullable(booking.alarm())
                .map(Alarm::id)
                .filter(held -> answerTo(held, booking)
                        .filter(report -> report.result() != null)
                        .isEmpty())
                .or(() -> firstPass ? lastRunsAlarmId(booking) : Optional.empty())
                .orElseGet(this::newId);
        episode = new Episode(id, alert instanceof Finding.Overrun, alert instanceof Finding.Approaching, now);
        answered = false;
        if (alert instanceof Finding.Overrun overrun) {
            publishOverrun(booking, overrun);
        }
    }

    /** An episode that is under way when the agent starts is the one for which its last run sent a signal. */
    private static Optional<String> lastRunsAlarmId(GrantAnswer booking) {
        return Optional.ofNullable(booking.checkpoint())
                .filter(CheckpointReport::signalled)
                .map(CheckpointReport::id)
                .filter(id -> id.startsWith(ID_PREFIX));
    }

    private String newId() {
        return ID_PREFIX + ids.get();
    }

    private void publishOverrun(GrantAnswer booking, Finding.Overrun overrun) {
        events.publish(
                booking.pod(),
                AgentEvent.VramOverrun,
                booking.pod().qualifiedName() + " overruns its grant. " + overrun.describe());
    }
}
