package dev.berth.sandbox.simulation;

import dev.berth.agent.freeze.FreezeHost;
import dev.berth.sandbox.simulation.Violation.Rule;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.TreeMap;
import java.util.function.ToIntFunction;
import java.util.stream.Stream;

/** Checks, once a second, that work starts when it can, that evictions stop, and that nothing is left at the end. */
final class LivenessJudge {
    /** After a fault, leases and retries get this long to recover before any waiting is timed. */
    static final int RECOVERY = 60 * Timeline.SECOND;
    /** The longest wait for work that would fit even if everything else that waits were served first. */
    private static final int PROMPT = 5 * Timeline.SECOND;
    /** The longest wait for work that fits, or could preempt its way in. Reservations and graces take part of it. */
    private static final int EVENTUAL = 180 * Timeline.SECOND;

    /** The longest wait within a guarantee: the minimum runtime, the longest grace, and the time for a pod to end. */
    private static final int GUARANTEED = Teams.MIN_RUNTIME + 60 * Timeline.SECOND;

    private static final int HEADROOM_MIB = 1024;

    private final World world;
    private final Map<Work, Long> uncontestedSince = new HashMap<>();
    private final Map<Work, Long> fitsSince = new HashMap<>();

    private final Map<Work, Long> entitledSince = new HashMap<>();

    LivenessJudge(World world) {
        this.world = world;
    }

    void check() {
        world.safety.noteWaiting();
        boolean calm = world.time.now() > world.faultsUntil() + RECOVERY;
        List<Work> waiting = world.works()
                .filter(work -> work.lacks(pod -> pod.holdsGpus() && !isLeavingReplica(pod)))
                .toList();
        List<PodHistory> holders = world.pods().filter(PodHistory::holdsGpus).toList();
        holders.stream()
                .filter(pod -> calm
                        && pod.isRunning()
                        && pod.runs.getLast().cuda != FreezeHost.ProcessState.RUNNING
                        && pod.journalEntry == null)
                .forEach(pod ->
                        world.report(Rule.LeftLocked, pod.submission().name, "is locked, and its agent does not know"));
        List<Work> timed = waiting.stream()
                .filter(work -> calm
                        && !world.api.blocks(work.submission.namespace)
                        && work.pods.stream().noneMatch(pod -> pod.holdsGpus() && isLeavingReplica(pod)))
                .toList();
        uncontestedSince.keySet().retainAll(timed);
        fitsSince.keySet().retainAll(timed);
        entitledSince.keySet().retainAll(timed);
        for (Work work : timed) {
            if (lasted(entitledSince, work, couldReclaim(work, waiting, holders)) > GUARANTEED) {
                world.report(
                        Rule.GuaranteeDenied, work.submission.name, "waits within its guarantee, behind a borrower");
            }
            if (world.teams.mayCap(work.submission)) {
                continue;
            }
            int others = world.works()
                    .filter(other -> other != work && !isPodless(other) && other.lacks(PodHistory::isSettled))
                    .mapToInt(other -> other.submission.vramMiB * other.submission.replicas)
                    .sum();
            if (lasted(uncontestedSince, work, !work.submission.isGang && fits(work, holders, others)) > PROMPT) {
                world.report(Rule.Delayed, work.submission.name, "waits although there is room for it and all others");
            }
            List<PodHistory> staying =
                    holders.stream().filter(pod -> !mayPreempt(work, pod)).toList();
            if (lasted(fitsSince, work, fits(work, staying, 0)) > EVENTUAL) {
                world.report(Rule.Starved, work.submission.name, "waits although it fits, or could preempt");
            }
        }
    }

    /** With demand fixed since this time, each work of a higher priority may account for one preemption. */
    void checkEvictionsStopped(long since) {
        world.works().forEach(work -> {
            long preempted = world.safety
                    .preemptionTimes(work)
                    .filter(time -> time > since)
                    .count();
            int higher = world.works()
                    .filter(other -> world.teams.areApart(other.submission, work.submission)
                            || other.submission.priority > work.submission.priority)
                    .mapToInt(other -> other.submission.replicas)
                    .sum();
            if (preempted > (long) higher * work.submission.replicas) {
                world.report(
                        Rule.EndlessEvictions,
                        work.submission.name,
                        "was preempted " + preempted + " times under fixed demand");
            }
        });
    }

    /** The submissions, pods and GpuNodes that have yet to come to rest, each with what is left of it. */
    Map<String, String> unsettled() {
        Map<String, String> left = new TreeMap<>();
        world.submissions.values().stream()
                .filter(Submission::wanted)
                .forEach(each -> left.put(each.name, "has not ended"));
        world.pods()
                .filter(pod -> !pod.removed && (!pod.latest.ended() || pod.latest.deleting()))
                .forEach(pod -> left.put(pod.submission().name, "still has the pod " + pod.latest.name()));
        for (ApiObject node : world.store.list(Kind.GpuNode)) {
            Stream.of("/spec/grants", "/spec/nominations", "/status/grants")
                    .filter(path -> !node.json().at(path).isEmpty())
                    .forEach(path -> left.put(
                            node.name(), "still has " + path + " " + node.json().at(path)));
        }
        return left;
    }

    private boolean isPodless(Work work) {
        return work.submission.namespace.equals(FakeApiServer.QUOTA_NAMESPACE)
                && world.api.quotaFull
                && work.pods.stream().noneMatch(pod -> pod.latest.active());
    }

    private static boolean isLeavingReplica(PodHistory pod) {
        return pod.submission().kind == Kind.ReplicaSet && !pod.latest.active();
    }

    private boolean mayPreempt(Work work, PodHistory pod) {
        Submission holder = pod.submission();
        return holder.yields()
                && !world.teams.areApart(holder, work.submission)
                && holder.priority < work.submission.priority
                && !holder.hasBudget
                && !world.api.blocks(holder.namespace);
    }

    /** Whether all that its team holds and wants is within the guarantee, and one borrowing pod is all that is in its way. */
    private boolean couldReclaim(Work work, List<Work> waiting, List<PodHistory> holders) {
        Submission claimant = work.submission;
        Teams teams = world.teams;
        int wanted = teams.heldMiB(claimant, holders)
                + waiting.stream()
                        .map(each -> each.submission)
                        .filter(each -> !teams.areApart(each, claimant))
                        .mapToInt(each -> each.vramMiB * each.gpus * each.replicas)
                        .sum();
        return !teams.queueOf(claimant.namespace).isEmpty()
                && wanted <= Machine.GPU_MIB - HEADROOM_MIB
                && holders.stream().anyMatch(pod -> {
                    Submission holder = pod.submission();
                    return teams.areApart(holder, claimant)
                            && holder.yields()
                            && !holder.hasBudget
                            && !world.api.blocks(holder.namespace)
                            && (teams.queueOf(holder.namespace).isEmpty()
                                    || teams.heldMiB(holder, holders) > Machine.GPU_MIB)
                            && fits(
                                    work,
                                    holders.stream()
                                            .filter(other -> other != pod)
                                            .toList(),
                                    0);
                });
    }

    /** A gang fits only if all its pods that lack GPUs do. */
    private boolean fits(Work work, List<PodHistory> holders, int setAsideMiB) {
        Submission submission = work.submission;
        ToIntFunction<String> places = gpu -> Math.max(
                        0,
                        Machine.GPU_MIB
                                - HEADROOM_MIB
                                - setAsideMiB
                                - holders.stream()
                                        .filter(pod -> pod.gpus.contains(gpu))
                                        .mapToInt(
                                                pod -> pod.submission().vramMiB + (pod.overran() ? Machine.GPU_MIB : 0))
                                        .sum())
                / submission.vramMiB;
        List<PodHistory> frozen = work.pods.stream()
                .filter(pod -> pod.isFrozen() && pod.latest.active())
                .toList();
        if (!frozen.isEmpty()) {
            return frozen.stream().anyMatch(pod -> pod.gpus.stream().allMatch(gpu -> places.applyAsInt(gpu) > 0));
        }
        if (submission.isGang) {
            return world.machines.stream()
                            .flatMap(machine -> machine.gpus.stream())
                            .mapToInt(places)
                            .sum()
                    >= submission.works.stream()
                            .filter(each -> each.lacks(PodHistory::holdsGpus))
                            .count();
        }
        return world.machines.stream()
                .anyMatch(machine -> machine.gpus.stream()
                                .filter(gpu -> places.applyAsInt(gpu) > 0)
                                .count()
                        >= submission.gpus);
    }

    private long lasted(Map<Work, Long> since, Work work, boolean holds) {
        if (!holds) {
            since.remove(work);
            return 0;
        }
        return world.time.now() - since.computeIfAbsent(work, _ -> world.time.now());
    }
}
