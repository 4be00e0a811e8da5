package dev.berth.operator.eviction;

import dev.berth.api.Alarm;
import dev.berth.api.CheckpointReport;
import dev.berth.api.DisruptionCause;
import dev.berth.api.EvictionRequest;
import dev.berth.api.PodRequests;
import dev.berth.operator.binding.SchedulerConfig;
import dev.berth.operator.cache.GpuPod;
import dev.berth.operator.cache.PodRecord;
import dev.berth.operator.workload.ExitVerdict;
import dev.berth.request.Comparables;
import java.time.Duration;
import java.time.Instant;
import java.util.EnumSet;
import java.util.Optional;
import java.util.Set;
import java.util.function.Supplier;

/** Decides the next step for a pod that is to leave: request, wait for the checkpoint, and then evict or delete. */
final class EvictionStateMachine {
    /** The causes over which disruption budgets have a say. */
    static final Set<DisruptionCause> BUDGETED = EnumSet.of(
            DisruptionCause.Idle,
            DisruptionCause.Preempted,
            DisruptionCause.Drained,
            DisruptionCause.Evicted,
            DisruptionCause.GangStopped);

    private static final int LAST_MOMENT_SECONDS = 3;
    private static final Duration CLOCK_MARGIN = Duration.ofSeconds(3);
    /** How long past the deadline an agent that is alive may take to report on a request at all. */
    private static final Duration REPORT_TIMEOUT = Duration.ofMinutes(1);

    /** How long past the deadline a pod waits for the rest of its gang to get their requests. */
    private static final Duration GANG_REQUEST_TIMEOUT = Duration.ofSeconds(30);

    private final SchedulerConfig config;
    private final EvictionRequestFactory requests;
    private final CheckpointStateMachine checkpoints;

    EvictionStateMachine(SchedulerConfig config, Supplier<String> ids) {
        this.config = config;
        this.requests = new EvictionRequestFactory(config, ids);
        this.checkpoints = new CheckpointStateMachine(config);
    }

    EvictionStep next(EvictionFacts facts, Instant now) {
        GpuPod pod = facts.pod();
        if (pod.gated()) {
            return facts.reason().isPresent() ? new EvictionStep.Withdraw() : EvictionStep.NOTHING;
        }
        if (pod.ended()) {
            return afterEnd(facts, now);
        }
        Optional<Alarm> alarm = facts.alarm().filter(Alarm::endsPod);
        if (alarm.isPresent()) {
            return onAlarm(facts, alarm.get(), now);
        }
        if (pod.requests().isHeld() && isWanted(facts)) {
            return release(facts, now);
        }
        if (pod.deleteBy().isPresent()
                && (facts.reason().isEmpty()
                        || !config.leavingFrom(pod).orElseThrow().isAfter(now))) {
            // The agent signals a deleted pod by itself, but only once no Job would count the exit.
            // The rest of a gang follows the request.
            return (pod.isTrackedByJob()
                                    || (facts.gang().isPresent()
                                            && pod.requests().eviction().isEmpty()))
                            && pod.namesSignal()
                            && pod.phase() == PodRecord.Phase.Running
                    ? new EvictionStep.RequestEviction(requests.forReason(pod, EvictionReason.DELETION, now))
                    : EvictionStep.NOTHING;
        }
        if (facts.reason().isPresent()) {
            return leave(facts, facts.reason().get(), now);
        }
        return pod.requests()
                .eviction()
                .map(request -> cancel(pod, request, now))
                .orElseGet(() -> checkpoints.next(facts, now));
    }

    /** Whether the stored request is still the right one. */
    private static boolean isWanted(EvictionFacts facts) {
        GpuPod pod = facts.pod();
        return pod.requests()
                .eviction()
                .map(request -> !pod.live()
                        || request.cause() == DisruptionCause.Deleted
                        || facts.reason().isPresent())
                .orElse(facts.reason().isEmpty());
    }

    /**
     * If another pod of the gang cannot get its request, a pod that has to leave goes on alone in the end. A deleted pod waits
     * half its grace. A pod that is to stay gets no signal, which could end the others unrecorded.
     */
    private EvictionStep release(EvictionFacts facts, Instant now) {
        PodRequests requests = facts.pod().requests();
        Duration grace = config.checkpointGrace(facts.pod());
        Optional<Long> signalAt = facts.gang().map(GangProgress::signalAt).orElse(Optional.of(PodRequests.AT_ONCE));
        long deadline = requests.eviction()
                .map(EvictionRequest::deadline)
                .orElseGet(() -> requests.checkpoint().orElseThrow().deadline());
        Instant aloneAt =
                Instant.ofEpochMilli(deadline).plus(facts.pod().live() ? GANG_REQUEST_TIMEOUT : grace.dividedBy(-2));
        if (signalAt.isEmpty() && now.isBefore(aloneAt)) {
            return new EvictionStep.WaitUntil(aloneAt);
        }
        if (signalAt.isEmpty() && facts.pod().live() && requests.eviction().isEmpty()) {
            return new EvictionStep.Close(requests.checkpoint().orElseThrow().close());
        }
        long time = signalAt.orElse(PodRequests.AT_ONCE);
        return new EvictionStep.Release(requests.release(time, Math.max(time, now.toEpochMilli()) + grace.toMillis()));
    }

    /** A request that was written for a deletion stands for as long as the webhook may hold that deletion back. */
    private static EvictionStep cancel(GpuPod pod, EvictionRequest request, Instant now) {
        Instant end = Instant.ofEpochMilli(request.deadline()).plus(CLOCK_MARGIN);
        return request.cause() == DisruptionCause.Deleted && now.isBefore(end)
                ? new EvictionStep.WaitUntil(end)
                : new EvictionStep.Close(request.cancel(pod.health().restarts()));
    }

    private EvictionStep leave(EvictionFacts facts, EvictionReason reason, Instant now) {
        GpuPod pod = facts.pod();
        boolean budgeted = BUDGETED.contains(reason.cause());
        EvictionRequest request = pod.requests()
                .eviction()
                .filter(each -> each.cause() == reason.cause())
                .orElse(null);
        if (request == null) {
            // A deletion is a record too, on which the agent sends the signal.
            return facts.unpatchable() && !budgeted
                    ? new EvictionStep.Delete(
                            config.terminationGrace(pod).plus(config.checkpointGrace(pod)), reason.detail())
                    : new EvictionStep.RequestEviction(requests.forReason(pod, reason, now));
        }
        Instant deadline = waitEnds(facts, request);
        Optional<String> outcome = outcome(facts, request, deadline, now);
        if (outcome.isEmpty()) {
            return new EvictionStep.WaitUntil(deadline);
        }
        if (!facts.noted()) {
            return EvictionStep.NOTHING;
        }
        // Each of the other pods has its own time-out. This one is for a pod that never gets its request.
        Instant gangDeadline = deadline.plus(config.maxCheckpointGrace()).plus(REPORT_TIMEOUT);
        if (facts.gang().filter(gang -> !gang.allSaved()).isPresent() && now.isBefore(gangDeadline)) {
            return new EvictionStep.AwaitGang(gangDeadline);
        }
        String why = request.detail() + " " + outcome.get();
        // The cap on the termination grace is for the exits that Berth itself decides on.
        Duration grace =
                reason.cause() == DisruptionCause.Evicted ? pod.terminationGrace() : config.terminationGrace(pod);
        return budgeted && facts.gang().filter(GangProgress::isPastBudgets).isEmpty()
                ? new EvictionStep.Evict(grace, why)
                : new EvictionStep.Delete(grace, why);
    }

    /**
     * Deletes, and does not evict. A disruption budget that kept a pod over its grant running would crash its neighbour,
     * and one that kept a pod on a dead GPU would save nothing.
     */
    private EvictionStep onAlarm(EvictionFacts facts, Alarm alarm, Instant now) {
        GpuPod pod = facts.pod();
        Duration grace = cut(config.terminationGrace(pod), alarm);
        boolean overrun = alarm.cause() == DisruptionCause.VramOverrun;
        Duration checkpointGrace = overrun ? cut(config.checkpointGrace(pod), alarm) : Duration.ZERO;
        if (pod.deleteBy().isPresent()) {
            return pod.deleteBy()
                            .get()
                            .isAfter(now.plus(grace).plus(checkpointGrace).plus(CLOCK_MARGIN))
                    ? new EvictionStep.Delete(
                            grace.plus(checkpointGrace), alarm.detail() + " Its termination grace is cut.")
                    : EvictionStep.NOTHING;
        }
        EvictionRequest request = pod.requests()
                .eviction()
                .filter(each -> each.cause() == alarm.cause())
                .orElse(null);
        if (request == null) {
            return facts.unpatchable()
                    ? new EvictionStep.Delete(grace, alarm.detail())
                    : new EvictionStep.RequestEviction(requests.forAlarm(pod, alarm, now.plus(checkpointGrace)));
        }
        Instant deadline = Instant.ofEpochMilli(request.deadline());
        boolean lastMoment = alarm.secondsToFull() != null && alarm.secondsToFull() <= LAST_MOMENT_SECONDS;
        Optional<String> outcome = overrun
                ? outcome(facts, request, deadline, now)
                : Optional.of("No checkpoint is taken from a dead GPU.");
        if (lastMoment || (outcome.isPresent() && facts.noted())) {
            return new EvictionStep.Delete(grace, alarm.detail() + " " + outcome.orElse("The GPU is about to fill."));
        }
        return outcome.isPresent() ? EvictionStep.NOTHING : new EvictionStep.WaitUntil(deadline);
    }

    /** Left in place, an interrupted pod that exited 0 would read as finished work. */
    private EvictionStep afterEnd(EvictionFacts facts, Instant now) {
        GpuPod pod = facts.pod();
        Optional<Alarm> deadGpu = facts.alarm()
                .filter(alarm -> alarm.cause() == DisruptionCause.GpuFailed && pod.phase() == PodRecord.Phase.Failed);
        if (pod.deleteBy().isPresent()) {
            return EvictionStep.NOTHING;
        }
        if (pod.requests().isEmpty()) {
            return deadGpu.<EvictionStep>map(
                            alarm -> new EvictionStep.RequestEviction(requests.forAlarm(pod, alarm, now)))
                    .orElse(EvictionStep.NOTHING);
        }
        return switch (facts.verdict()) {
            case ExitVerdict.Finished _ -> new EvictionStep.Clear();
            case ExitVerdict.Undecided undecided -> new EvictionStep.WaitUntil(undecided.until());
            case ExitVerdict.Interrupted interrupted
            when facts.noted()
                    && (facts.recreated() || pod.requests().eviction().isPresent()) ->
                new EvictionStep.Delete(Duration.ZERO, "It exited before it had finished. " + interrupted.detail());
            default -> EvictionStep.NOTHING;
        };
    }

    /** How the wait for the checkpoint has ended. It is empty while the wait goes on. */
    private static Optional<String> outcome(
            EvictionFacts facts, EvictionRequest request, Instant deadline, Instant now) {
        if (!facts.pod().namesSignal()) {
            return Optional.of("It names no checkpoint signal.");
        }
        CheckpointReport.State state =
                facts.report(request.id()).map(CheckpointReport::state).orElse(null);
        if (facts.pod().boundTo().isEmpty() || state == CheckpointReport.State.NoProcess) {
            return Optional.of("It has nothing on the GPU to checkpoint.");
        }
        if (state == CheckpointReport.State.Acknowledged) {
            return Optional.of("Its checkpoint is stored.");
        }
        return Optional.of("No checkpoint was acknowledged within the grace.").filter(_ -> !now.isBefore(deadline));
    }

    /** An agent that is restarting has not sent the signal yet, so the job has not had its chance. */
    private Instant waitEnds(EvictionFacts facts, EvictionRequest request) {
        return facts.report(request.id()).isEmpty() && !facts.agentUnresponsive()
                ? Instant.ofEpochMilli(request.deadline()).plus(REPORT_TIMEOUT)
                : checkpoints.graceEnds(facts, request.id(), request.deadline());
    }

    /** Each of the two graces gets a third of the time left. The rest is for the kubelet and the driver. */
    private static Duration cut(Duration grace, Alarm alarm) {
        return alarm.secondsToFull() == null
                ? grace
                : Comparables.min(
                        grace, Duration.ofSeconds(alarm.secondsToFull()).dividedBy(3));
    }
}
