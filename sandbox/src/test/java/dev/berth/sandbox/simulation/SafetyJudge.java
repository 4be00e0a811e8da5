package dev.berth.sandbox.simulation;

import dev.berth.agent.freeze.FreezeHost;
import dev.berth.api.DisruptionCause;
import dev.berth.api.Names;
import dev.berth.api.PodRequests;
import dev.berth.sandbox.simulation.Violation.Rule;
import java.util.ArrayList;
import java.util.Collections;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Map;
import java.util.stream.LongStream;

/** Checks what must never happen. It goes by what the models did, and not by Berth's account of it. */
final class SafetyJudge {
    /** How long Berth may take to notice a change while nothing is wrong, and shortly after a fault. */
    private static final int NOTICE = 5 * Timeline.SECOND;

    private static final int NOTICE_AFTER_FAULT = 30 * Timeline.SECOND;
    /** An agent looks at a signalled process often, but not at every instant. */
    private static final int OBSERVATION = 1500;

    /** An eviction, and the works that it could have been for. */
    private record Preemption(PodHistory victim, long time, List<Work> claimants) {}

    private final World world;
    private final Map<Work, Long> lastWaitedAt = new LinkedHashMap<>();
    private final Map<Work, Long> lastNotWaitingAt = new LinkedHashMap<>();
    private final List<Preemption> preemptions = new ArrayList<>();

    SafetyJudge(World world) {
        this.world = world;
    }

    /** The times at which this work was asked to leave for a higher priority. */
    LongStream preemptionTimes(Work work) {
        return preemptions.stream().filter(each -> each.victim().work == work).mapToLong(Preemption::time);
    }

    void ungated(PodHistory pod) {
        checkBookings(pod);
        Submission owner = pod.submission();
        if (world.teams.hasLimit(owner.namespace)
                && world.teams.heldMiB(
                                owner,
                                world.pods().filter(PodHistory::isSettled).toList())
                        > Teams.LIMIT_GPUS * Machine.GPU_MIB) {
            report(Rule.PastLimit, pod, "takes its queue past the limit");
        }
        for (Preemption preemption : preemptions) {
            boolean returnsToItsPlace = preemption.victim().work == pod.work
                    && pod.submission().kind != Kind.ReplicaSet
                    && pod.work.pods.stream()
                                    .filter(other -> !other.gpus.isEmpty() && other != pod)
                                    .toList()
                                    .getLast()
                            == preemption.victim()
                    && preemption.victim().gpus.equals(pod.gpus);
            if (returnsToItsPlace
                    && world.faultsUntil() < preemption.time() - NOTICE_AFTER_FAULT
                    && world.slowReleaseAt < preemption.time()
                    && !preemption.victim().disruptedByOthers
                    && !hasNeighbourEndedSince(preemption)
                    && preemption.claimants().stream()
                            .allMatch(work -> hasWaitedSince(work, preemption.time() - NOTICE))) {
                report(
                        Rule.EvictedForNobody,
                        pod,
                        "is back on its GPUs, and all that could have preempted it still wait");
            }
        }
    }

    /** A neighbour that ended by itself leaves room for the victim beside the memory that is kept for the preemptor. */
    private boolean hasNeighbourEndedSince(Preemption preemption) {
        return world.pods()
                .filter(other ->
                        other != preemption.victim() && !Collections.disjoint(other.gpus, preemption.victim().gpus))
                .flatMap(other -> other.runs.stream())
                .anyMatch(run -> run.end == Program.End.Finished && run.endedAt > preemption.time());
    }

    void programStarts(PodHistory pod) {
        checkBookings(pod);
        Work work = pod.work;
        if (pod.submission().kind != Kind.ReplicaSet) {
            work.pods.stream()
                    // Kubernetes itself replaces a Job's pod as soon as somebody else deletes it.
                    .filter(other ->
                            other.isRunning() && !(pod.submission().kind == Kind.Job && isStoppedByOthers(other)))
                    .forEach(other -> report(Rule.TwoCopies, pod, "starts while " + other.latest.name() + " runs"));
        }
        if (work.finishedBy != null) {
            if (mayRunAgain(work.finishedBy)) {
                world.count(Occurrence.ExcusedRerun);
            } else {
                report(
                        Rule.FinishedWorkRunAgain,
                        pod,
                        "starts, but " + work.finishedBy.pod.latest.name() + " had finished");
            }
        }
    }

    void signalled(PodHistory pod) {
        if (!pod.everRequested || (pod.latest.hasJobFinalizer() && !pod.removed)) {
            report(Rule.SignalWithoutRecord, pod, "was signalled while its exit would still count");
        }
    }

    void terminated(Program program) {
        long recently = program.pod.askedToLeaveAt - program.pod.submission().graceSeconds * Timeline.SECOND;
        boolean owed = program.catchesSignal() && program.signalledAt < Math.max(0, recently) && !program.overran;
        boolean hadTime = program.loadedAt < program.pod.askedToLeaveAt - OBSERVATION
                && world.faultsUntil() < world.time.now() - 2 * NOTICE_AFTER_FAULT;
        boolean wasFrozen = program.lockedAt >= 0
                && (program.cuda == FreezeHost.ProcessState.CHECKPOINTED || program.pod.journalEntry != null);
        if (owed && hadTime && !wasFrozen) {
            report(Rule.NoCheckpoint, program.pod, "got SIGTERM with no checkpoint signal before it");
        }
    }

    void podChanged(PodHistory pod, ObjectStore.Change change, PodRequests earlier) {
        noteWaiting();
        Submission submission = pod.submission();
        if (submission.kind == Kind.Pod) {
            submission.ended = !pod.latest.active();
        }
        if (!change.actor().equals(World.OPERATOR)) {
            return;
        }
        countRequests(pod, earlier);
        boolean deletes = pod.latest.deleting() && !change.before().deleting();
        if (deletes && submission.kind == Kind.Pod && !pod.overran() && !pod.disruptedByOthers && !pod.runs.isEmpty()) {
            report(Rule.PodLost, pod, "was deleted, and nothing will create it again");
        }
        boolean preempted = pod.requests
                .eviction()
                .filter(each -> each.cause() == DisruptionCause.Preempted)
                .isPresent();
        boolean asked = !pod.requests.id().equals(earlier.id());
        if (preempted && (asked || (deletes && pod.isRunning()))) {
            checkClaimants(pod, asked);
        }
    }

    void workloadChanged(ObjectStore.Change change) {
        ApiObject object = change.after();
        String state = object.status().path("state").asText();
        String mirrored = object.label(Names.MIRROR_LABEL);
        if (!mirrored.isEmpty()) {
            world.pod(mirrored)
                    .filter(pod -> state.equals("Succeeded")
                            && !pod.runs.isEmpty()
                            && pod.runs.getLast().end == Program.End.OnSignal)
                    .ifPresent(pod ->
                            report(Rule.FalseCompletion, pod, "exited on the signal, and its mirror says Succeeded"));
            return;
        }
        Submission submission = world.submissions.get(object.name());
        boolean endedBefore = submission.ended;
        submission.ended = state.equals("Succeeded") || state.equals("Failed") || JobController.isFinished(object);
        noteWaiting();
        if (!endedBefore && (state.equals("Succeeded") || object.hasCondition("Complete"))) {
            world.count(Occurrence.Completion);
            if (!submission.works.stream()
                    .allMatch(work -> work.finishedBy != null || isMiscountedByKubernetes(work))) {
                world.report(Rule.FalseCompletion, submission.name, "is said to have succeeded, but has steps left");
            }
        }
        long failures = submission.pods().mapToLong(PodHistory::realFailures).sum();
        if (state.equals("Failed") && failures == 0) {
            world.report(Rule.FalseFailure, submission.name, "is said to have failed, but never crashed or overran");
        }
        if (object.kind() == Kind.Job) {
            checkJobCounts(object, submission);
        }
    }

    /** Notes who waits. A pod that is on its way out does not keep its work from waiting. */
    void noteWaiting() {
        world.works().forEach(work -> {
            boolean waits = work.lacks(PodHistory::isSettled);
            (waits ? lastWaitedAt : lastNotWaitingAt).put(work, world.time.now());
        });
    }

    private boolean hasWaitedSince(Work work, long time) {
        Submission submission = work.submission;
        return lastNotWaitingAt.getOrDefault(work, -1L) < time
                && submission.lowestPriority == submission.highestPriority
                && submission.replicas == 1;
    }

    private void checkClaimants(PodHistory victim, boolean asked) {
        long now = world.time.now();
        boolean afterFault = world.faultsUntil() > now - NOTICE_AFTER_FAULT;
        long since = now - (afterFault ? 4 * NOTICE_AFTER_FAULT : NOTICE);
        List<Work> claimants = world.works()
                .filter(work -> world.teams.areApart(work.submission, victim.submission())
                        || work.submission.highestPriority > victim.submission().lowestPriority)
                .filter(work -> lastWaitedAt.getOrDefault(work, Long.MIN_VALUE) >= since)
                .toList();
        if (claimants.isEmpty() || !victim.submission().preemptible) {
            report(Rule.EvictedForNobody, victim, "is preempted, but nothing that may preempt it waits");
        } else if (asked) {
            preemptions.add(new Preemption(victim, now, claimants));
            if (claimants.stream().allMatch(work -> world.teams.areApart(work.submission, victim.submission()))) {
                world.count(Occurrence.Reclaim);
            }
        }
    }

    private void countRequests(PodHistory pod, PodRequests earlier) {
        if (earlier.eviction().isPresent() && pod.requests.eviction().isEmpty()) {
            world.count(Occurrence.CancelledEviction);
        }
        if (!pod.requests.id().equals(earlier.id())) {
            switch (pod.requests.cause().orElse(DisruptionCause.Unknown)) {
                case Preempted ->
                    world.count(pod.submission().kind == Kind.Job ? Occurrence.JobPreemption : Occurrence.Preemption);
                case MemoryPressure -> world.count(Occurrence.EmergencyCheckpoint);
                case VramOverrun -> world.count(Occurrence.Overrun);
                default -> {}
            }
        }
    }

    void checkBookings(PodHistory pod) {
        for (String gpu : pod.gpus) {
            List<PodHistory> holders = world.pods()
                    .filter(other -> other.gpus.contains(gpu) && other.holdsGpus())
                    .filter(other -> other == pod
                            || !other.latest.deleting()
                            || other.runs.stream().anyMatch(run -> run.isRunning() || run.usedMiB > 0))
                    .toList();
            int booked = holders.stream()
                    .mapToInt(holder -> holder.submission().vramMiB)
                    .sum();
            if (booked > Machine.GPU_MIB) {
                world.report(
                        Rule.Overbooked,
                        gpu,
                        "is given to "
                                + holders.stream()
                                        .map(each -> each.latest.name())
                                        .toList());
            }
        }
    }

    private void checkJobCounts(ApiObject job, Submission submission) {
        long due = submission
                .pods()
                .mapToLong(pod -> pod.realFailures() + (pod.disruptedByOthers ? 1 : 0))
                .sum();
        int counted = job.status().path("failed").asInt();
        if (counted > due || (job.hasCondition("Failed") && due == 0)) {
            world.report(
                    Rule.JobMiscounted, submission.name, "has " + job.status() + " after " + due + " real failures");
        }
    }

    /** A Job completes when a pod that somebody else deleted exits 0 on SIGTERM. Berth has no part in that. */
    private static boolean isMiscountedByKubernetes(Work work) {
        return work.submission.kind == Kind.Job
                && work.pods.stream()
                        .anyMatch(pod -> isStoppedByOthers(pod)
                                && pod.runs.stream()
                                        .anyMatch(run -> run.end == Program.End.OnSigterm
                                                && run.exitCode == 0
                                                && run.signalledAt < pod.askedToLeaveAt));
    }

    private static boolean isStoppedByOthers(PodHistory pod) {
        return pod.stoppedBy != null && !pod.stoppedBy.equals(World.OPERATOR);
    }

    /** Work may run again only if its end could not be told from an interruption, or if nobody saw that end. */
    private boolean mayRunAgain(Program finished) {
        PodHistory pod = finished.pod;
        if (pod.stoppedBy != null || pod.overran()) {
            return true;
        }
        // Only an agent that was up since the request, and that saw the end, can vouch that no signal caused that end.
        boolean agentCanVouch = finished.machine.agentStartedAt <= pod.requestedAt
                && (!pod.latest.deleting() || pod.witnesses.keySet().stream().anyMatch(Connection::isOfAgent));
        if (pod.submission().onSignal != Submission.OnSignal.NamesNone && !pod.requests.isEmpty() && !agentCanVouch) {
            return true;
        }
        // A rank may also end because of the signal to another rank.
        if (pod.submission().isGang
                ? !pod.requests.isEmpty()
                : pod.requests.eviction().isPresent() && pod.runs.stream().anyMatch(run -> run.signalledAt >= 0)) {
            return true;
        }
        if (finished.signalledAt >= 0
                && (finished.endedAt < wentOnAt(finished) + OBSERVATION
                        || finished.signalledBy.wasLostSince(finished.signalledAt))) {
            return true;
        }
        return pod.latest.deleting()
                && pod.witnesses.entrySet().stream()
                        .allMatch(seen -> seen.getKey().wasLostSince(seen.getValue()));
    }

    /** When a signalled program that kept working has shown that it did. */
    private static long wentOnAt(Program program) {
        Submission submission = program.pod.submission();
        long since = program.acknowledgedAt >= 0
                ? program.acknowledgedAt
                : program.signalledAt + submission.graceSeconds * Timeline.SECOND;
        return since + (submission.reportsProgress ? 2 : 5) * Program.STEP;
    }

    private void report(Rule rule, PodHistory pod, String detail) {
        world.report(rule, pod.submission().name, "(pod " + pod.latest.name() + ") " + detail);
    }
}
