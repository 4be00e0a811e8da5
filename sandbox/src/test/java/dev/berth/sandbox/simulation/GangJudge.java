package dev.berth.sandbox.simulation;

import dev.berth.api.DisruptionCause;
import dev.berth.sandbox.simulation.Violation.Rule;
import java.util.HashMap;
import java.util.HashSet;
import java.util.List;
import java.util.Map;
import java.util.Set;
import java.util.function.Predicate;
import java.util.stream.Stream;

/** Checks that a gang starts whole and checkpoints together. */
final class GangJudge {
    /** A member counts for this long after it has gone, because a patch that ungates its peer may be under way. */
    private static final int IN_FLIGHT = 70 * Timeline.SECOND;

    private static final int SLACK = 10 * Timeline.SECOND;

    private final World world;
    private final Set<String> accepted = new HashSet<>();
    private final Map<PodHistory, Long> lastActiveAt = new HashMap<>();
    private final Map<Submission, Long> halfStartedSince = new HashMap<>();

    GangJudge(World world) {
        this.world = world;
    }

    void gpuNodeChanged(ApiObject node) {
        node.status()
                .path("grants")
                .valueStream()
                .filter(answer -> answer.path("accepted").asBoolean())
                .forEach(answer -> accepted.add(answer.at("/pod/uid").asText()));
    }

    void ungated(PodHistory pod) {
        Submission gang = pod.submission();
        if (gang.isGang) {
            world.count(Occurrence.GangStart);
            long since = world.time.now() - (isCalm() ? SLACK : IN_FLIGHT);
            Predicate<PodHistory> confirmed = each -> accepted.contains(each.latest.uid())
                    && (each.latest.active() || lastActiveAt.getOrDefault(each, world.time.now()) > since);
            if (!gang.works.stream()
                    .allMatch(work -> work.finishedBy != null
                            || work.counted
                            || work.pods.stream().anyMatch(confirmed))) {
                world.report(
                        Rule.GangUnconfirmed,
                        gang.name,
                        "has " + pod.latest.name() + " ungated before all its grants were accepted");
            }
        }
    }

    void signalled(Program program) {
        PodHistory pod = program.pod;
        if (pod.submission().isGang && isPreempted(pod) && isCalm()) {
            world.count(Occurrence.GangCheckpoint);
            List<Program> peers = runningPeers(pod)
                    .filter(peer -> peer.catchesSignal() && peer.loadedAt < pod.askedToLeaveAt - 2 * Timeline.SECOND)
                    .toList();
            world.time.after(
                    Timeline.SECOND,
                    () -> peers.stream()
                            .filter(peer ->
                                    isCalm() && peer.isRunning() && peer.signalledAt < pod.askedToLeaveAt - SLACK)
                            .forEach(peer -> world.report(
                                    Rule.GangSignalledApart,
                                    pod.submission().name,
                                    "has not signalled " + peer.pod.latest.name() + " a second after its peer")));
        }
    }

    void evicted(PodHistory pod) {
        if (pod.submission().isGang && isPreempted(pod) && pod.isRunning() && isCalm()) {
            long grace = (pod.submission().graceSeconds - 1L) * Timeline.SECOND;
            runningPeers(pod)
                    .filter(peer -> peer.signalledAt >= pod.askedToLeaveAt
                            && peer.acknowledgedAt < 0
                            && world.time.now() < peer.signalledAt + grace)
                    .forEach(peer -> world.report(
                            Rule.GangEvictedEarly,
                            pod.submission().name,
                            "has lost " + pod.latest.name() + " while " + peer.pod.latest.name() + " saves"));
        }
    }

    /** Runs once a second. */
    void check() {
        world.pods().filter(pod -> pod.latest.active()).forEach(pod -> lastActiveAt.put(pod, world.time.now()));
        for (Submission gang : world.submissions.values()) {
            boolean half = gang.isGang
                    && isCalm()
                    && gang.pods().anyMatch(PodHistory::isSettled)
                    && gang.works.stream()
                            .anyMatch(work -> work.finishedBy == null && work.lacks(PodHistory::holdsGpus));
            if (!half) {
                halfStartedSince.remove(gang);
            } else if (world.time.now() - halfStartedSince.computeIfAbsent(gang, _ -> world.time.now())
                    > OperatorProcess.GANG_TIMEOUT.toMillis() + SLACK) {
                world.report(Rule.GangHalfStarted, gang.name, "has run short of a pod for longer than its time-out");
            }
        }
    }

    private boolean isCalm() {
        return world.time.now() > world.faultsUntil() + LivenessJudge.RECOVERY;
    }

    private static boolean isPreempted(PodHistory pod) {
        return pod.requests
                .eviction()
                .filter(request -> request.cause() == DisruptionCause.Preempted)
                .isPresent();
    }

    static Stream<Program> runningPeers(PodHistory pod) {
        return pod.submission()
                .pods()
                .filter(other -> pod.submission().isGang && other.work != pod.work && other.isRunning())
                .map(other -> other.runs.getLast());
    }
}
