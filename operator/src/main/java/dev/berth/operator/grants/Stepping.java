package dev.berth.operator.grants;

import dev.berth.api.Alarm;
import dev.berth.api.CheckpointReport;
import dev.berth.api.Displacement;
import dev.berth.api.DisruptionCause;
import dev.berth.api.Names;
import dev.berth.operator.state.BerthPod;
import dev.berth.operator.state.PodRecord;
import java.time.Duration;
import java.time.Instant;
import java.util.Collections;
import java.util.List;
import java.util.Optional;
import java.util.function.Supplier;

/** The next step for a pod that should step aside, or that was asked to and no longer needs to. */
final class Stepping {
    /** Why a pod should go. */
    record Want(DisruptionCause cause, String detail) {}

    /**
     * What is known beside the pod itself.
     *
     * @param report the agent's latest word on its checkpoint
     * @param noted its GpuWorkload has the record too, so that the record outlives the pod
     */
    record Progress(Optional<CheckpointReport> report, boolean agentSilent, boolean noted) {}

    private static final int LAST_MOMENT_SECONDS = 3;
    private static final Duration CLOCK_MARGIN = Duration.ofSeconds(3);

    private final Limits limits;
    private final Instant now;
    private final Supplier<String> ids;

    Stepping(Limits limits, Instant now, Supplier<String> ids) {
        this.limits = limits;
        this.now = now;
        this.ids = ids;
    }

    /** The agent's alarm comes before any other reason, unless it asks for no more than a checkpoint. */
    Optional<Action> next(PodRecord pod, Optional<Want> want, Optional<Alarm> alarm, Progress progress) {
        if (alarm.isEmpty()) {
            return next(pod, want, progress);
        }
        if (alarm.get().cause() != DisruptionCause.MemoryPressure) {
            return expel(pod, alarm.get(), progress);
        }
        if (pod.displacement().isEmpty() && pod.deleteBy().isEmpty() && (want.isEmpty() || pod.ended())) {
            return Optional.of(ask(pod, alarm.get(), Duration.ZERO));
        }
        // The record stays for as long as the agent would put an exit down to its signal.
        return next(pod, want, progress).filter(step -> !(step instanceof Action.Spare));
    }

    /**
     * Deletes, and does not evict: a disruption budget that kept an offender running would cost its neighbour, and one
     * that kept a pod on a dead card would save nothing.
     */
    private Optional<Action> expel(PodRecord pod, Alarm alarm, Progress progress) {
        BerthPod berth = pod.berth().orElseThrow();
        Duration grace = cut(limits.terminationGrace(berth), alarm);
        if (pod.deleteBy().isPresent()) {
            return pod.deleteBy()
                    .filter(end -> !pod.ended() && end.isAfter(now.plus(grace).plus(CLOCK_MARGIN)))
                    .map(_ -> new Action.Remove(pod, grace, false, alarm.detail() + " Its termination grace is cut."));
        }
        Optional<Displacement> record =
                pod.displacement().filter(each -> each.id().equals(alarm.id()));
        boolean overrun = alarm.cause() == DisruptionCause.VramOverrun;
        if (record.isEmpty()) {
            return Optional.of(ask(pod, alarm, overrun ? cut(limits.checkpointGrace(berth), alarm) : Duration.ZERO));
        }
        if (pod.ended()) {
            return next(pod, Optional.empty(), progress);
        }
        boolean lastMoment = alarm.secondsToFull() != null && alarm.secondsToFull() <= LAST_MOMENT_SECONDS;
        Optional<String> outcome = overrun
                ? outcome(pod, record.get(), progress)
                : Optional.of("No checkpoint is taken from a dead card.");
        return outcome.filter(_ -> progress.noted() || lastMoment)
                .or(() -> Optional.of("The card is about to fill.").filter(_ -> lastMoment))
                .map(words -> new Action.Remove(pod, grace, false, alarm.detail() + " " + words));
    }

    /** A third of the time left for each of the two graces, and the rest for the kubelet and the driver. */
    private static Duration cut(Duration grace, Alarm alarm) {
        return alarm.secondsToFull() == null
                ? grace
                : Collections.min(
                        List.of(grace, Duration.ofSeconds(alarm.secondsToFull()).dividedBy(3)));
    }

    Optional<Action> next(PodRecord pod, Optional<Want> want, Progress progress) {
        Optional<Displacement> record = pod.displacement();
        if (limits.isGoing(pod, now)) {
            // Left in place, a victim that exited 0 would read as finished work.
            return record.filter(_ -> pod.deleteBy().isEmpty() && progress.noted())
                    .map(each -> new Action.Remove(
                            pod, Duration.ZERO, false, "It exited when asked to step aside. " + each.detail()));
        }
        if (want.isEmpty()) {
            return record.flatMap(each -> unwanted(pod, each, progress));
        }
        if (pod.gated()) {
            return Optional.of(new Action.Withdraw(pod, "more urgent work needs the room"));
        }
        if (record.filter(
                        each -> !each.cancelled() && each.cause() == want.get().cause())
                .isEmpty()) {
            return Optional.of(ask(pod, want.get(), ids.get()));
        }
        Duration grace = limits.terminationGrace(pod.berth().orElseThrow());
        return outcome(pod, record.get(), progress)
                .filter(_ -> progress.noted())
                .map(outcome -> new Action.Remove(
                        pod,
                        grace,
                        Drains.BY_EVICTION.contains(want.get().cause()),
                        record.get().detail() + " " + outcome));
    }

    /** Asks for a checkpoint alone. The record takes the request's ID, so that it is signalled once however often it is written. */
    Optional<Action> askToCheckpoint(PodRecord pod, String id) {
        boolean free = pod.displacement()
                .filter(record -> !record.cancelled() || record.id().equals(id))
                .isEmpty();
        return free
                        && pod.live()
                        && pod.phase() == PodRecord.Phase.Running
                        && pod.pin().isPresent()
                        && pod.berth().orElseThrow().request().signal().isPresent()
                ? Optional.of(ask(pod, new Want(DisruptionCause.CheckpointRequested, "Asked for a checkpoint."), id))
                : Optional.empty();
    }

    private Action.Ask ask(PodRecord pod, Want want, String id) {
        long deadline =
                now.plus(limits.checkpointGrace(pod.berth().orElseThrow())).toEpochMilli();
        return new Action.Ask(
                pod, new Displacement(id, want.cause(), want.detail(), deadline, false, isTrackedByJob(pod)));
    }

    /** The record takes the alarm's ID, so that a pod which the agent has signalled already is not signalled again. */
    private Action.Ask ask(PodRecord pod, Alarm alarm, Duration wait) {
        boolean mayStay = alarm.cause() == DisruptionCause.MemoryPressure;
        return new Action.Ask(
                pod,
                new Displacement(
                        alarm.id(),
                        alarm.cause(),
                        alarm.detail(),
                        now.plus(wait).toEpochMilli(),
                        mayStay,
                        isTrackedByJob(pod)));
    }

    private static boolean isTrackedByJob(PodRecord pod) {
        return pod.berth().orElseThrow().finalizers().contains(Names.JOB_FINALIZER)
                || pod.displacement().filter(Displacement::jobFinalizerRemoved).isPresent();
    }

    private Optional<Action> unwanted(PodRecord pod, Displacement record, Progress progress) {
        if (!record.cancelled()) {
            boolean awaited = record.cause() == DisruptionCause.CheckpointRequested
                    && outcome(pod, record, progress).isEmpty()
                    && report(record, progress)
                            .filter(report -> report.state() == CheckpointReport.State.NoHandler)
                            .isEmpty();
            return awaited ? Optional.empty() : Optional.of(new Action.CallOff(pod, record.cancel()));
        }
        return pod.live() && !now.isBefore(deadline(pod, record, progress))
                ? Optional.of(new Action.Spare(pod))
                : Optional.empty();
    }

    /** How the wait for the checkpoint ended; empty while it goes on. */
    private Optional<String> outcome(PodRecord pod, Displacement record, Progress progress) {
        if (pod.berth().orElseThrow().request().signal().isEmpty()) {
            return Optional.of("It names no checkpoint signal.");
        }
        Optional<CheckpointReport.State> state = report(record, progress).map(CheckpointReport::state);
        if (pod.phase() == PodRecord.Phase.Pending || state.equals(Optional.of(CheckpointReport.State.NoProcess))) {
            return Optional.of("It has nothing on the GPU to checkpoint.");
        }
        if (state.equals(Optional.of(CheckpointReport.State.Acknowledged))) {
            return Optional.of("Its checkpoint is stored.");
        }
        // An agent that is restarting has not sent the signal yet, and the job has not had its chance.
        boolean hadItsChance = state.isPresent() || progress.agentSilent();
        return hadItsChance && !now.isBefore(deadline(pod, record, progress))
                ? Optional.of("No checkpoint was acknowledged within the grace.")
                : Optional.empty();
    }

    /** The grace runs from the signal if that came late, but a node's wrong clock can at most double it. */
    private Instant deadline(PodRecord pod, Displacement record, Progress progress) {
        if (record.cause() == DisruptionCause.VramOverrun || record.cause() == DisruptionCause.MemoryPressure) {
            return Instant.ofEpochMilli(record.deadline());
        }
        long grace = limits.checkpointGrace(pod.berth().orElseThrow()).toMillis();
        long fromSignal = report(record, progress)
                .map(CheckpointReport::signalledAt)
                .map(at -> Instant.parse(at).toEpochMilli() + grace)
                .orElse(0L);
        return Instant.ofEpochMilli(Math.clamp(fromSignal, record.deadline(), record.deadline() + grace));
    }

    private static Optional<CheckpointReport> report(Displacement record, Progress progress) {
        return progress.report().filter(report -> report.id().equals(record.id()));
    }
}
