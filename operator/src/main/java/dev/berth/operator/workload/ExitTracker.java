package dev.berth.operator.workload;

import dev.berth.api.PodExit;
import dev.berth.api.WorkloadState;
import dev.berth.operator.binding.GrantTracker;
import dev.berth.operator.binding.TrackedGrant;
import dev.berth.operator.cache.ClusterCache;
import dev.berth.operator.cache.GpuNodeRecord;
import dev.berth.operator.cache.GpuPod;
import dev.berth.operator.cache.WorkloadRecord;
import dev.berth.operator.queue.TimerQueue;
import java.time.Duration;
import java.time.Instant;
import java.time.InstantSource;
import java.util.ArrayList;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import java.util.stream.Stream;

/** Remembers how each pod was seen to end, also after the pod has gone, and gathers the evidence for its verdict. */
public final class ExitTracker {
    /** Longer than an agent's watches take to come back after the API server was away. */
    private static final Duration AGENT_TIMEOUT = Duration.ofMinutes(2);

    private static final Duration LOOK_AGAIN = Duration.ofSeconds(1);
    private static final Duration KEPT = Duration.ofMinutes(1);

    private record Ending(ExitRules.FirstSeen first, Optional<GpuPod> pod, Instant at) {}

    private final ClusterCache cache;
    private final GrantTracker grants;
    private final InstantSource clock;
    private final Map<String, Ending> endings = new HashMap<>();
    private final Map<String, PodExit> exits = new HashMap<>();
    private final TimerQueue<String> expiries = new TimerQueue<>();

    public ExitTracker(ClusterCache cache, GrantTracker grants, InstantSource clock) {
        this.cache = cache;
        this.grants = grants;
        this.clock = clock;
    }

    /** Must get every version of the pod, because a clean-up may delete it right after its end. */
    public void onPod(GpuPod pod, boolean gone) {
        ExitRules.FirstSeen first = ExitRules.FirstSeen.of(pod);
        if (first != ExitRules.FirstSeen.NEITHER || gone) {
            endings.putIfAbsent(
                    pod.uid(),
                    new Ending(
                            first == ExitRules.FirstSeen.NEITHER ? ExitRules.FirstSeen.BOTH : first,
                            Optional.of(pod),
                            clock.instant()));
        }
        if (gone) {
            expiries.set(pod.uid(), clock.instant().plus(KEPT));
        }
    }

    /** The API server has confirmed the absence of a pod that this operator never saw. */
    void onNeverSeen(String podUid) {
        endings.putIfAbsent(podUid, new Ending(ExitRules.FirstSeen.BOTH, Optional.empty(), clock.instant()));
        expiries.set(podUid, clock.instant().plus(KEPT));
    }

    /** Takes in the agent's records. Returns the UIDs of the pods that have a new one. */
    public List<String> onGpuNode(GpuNodeRecord node) {
        List<String> reported = new ArrayList<>();
        for (PodExit exit : node.status().exits()) {
            if (isOfInterest(exit.podUid()) && exits.put(exit.podUid(), exit) == null) {
                reported.add(exit.podUid());
                expiries.set(exit.podUid(), clock.instant().plus(KEPT));
            }
        }
        return reported;
    }

    /** Whether the cache has the pod, or the pod is known to have gone. */
    boolean knows(String podUid) {
        return endings.containsKey(podUid) || cache.gpuPod(podUid).isPresent();
    }

    Optional<GpuPod> lastSeen(String podUid) {
        return cache.gpuPod(podUid)
                .or(() -> Optional.ofNullable(endings.get(podUid)).flatMap(Ending::pod));
    }

    /** The verdict on a pod that the cache does not have. It is empty if the pod's mirror will never learn one. */
    Optional<ExitVerdict> verdictOnGone(String podUid) {
        List<WorkloadRecord> mirrors = cache.workloadsOf(podUid);
        if (mirrors.stream().anyMatch(mirror -> mirror.status().state() == WorkloadState.Succeeded)) {
            return Optional.of(new ExitVerdict.Finished(true));
        }
        boolean awaited = mirrors.stream()
                .anyMatch(mirror -> !mirror.finished() && mirror.status().state() != WorkloadState.Unknown);
        return knows(podUid) || awaited ? Optional.of(verdictOn(podUid)) : Optional.empty();
    }

    public ExitVerdict verdictOn(String podUid) {
        Ending ending = endings.get(podUid);
        if (ending == null) {
            return new ExitVerdict.Live();
        }
        Optional<TrackedGrant> grant = grants.ofPod(podUid).stream()
                .filter(each -> isInService(each.node()))
                .findFirst();
        Instant waitEnds = ending.at.plus(AGENT_TIMEOUT);
        boolean mayHaveRun = ending.pod.map(pod -> pod.pin().isPresent()).orElse(true);
        return ExitRules.judge(new ExitRules.Evidence(
                ending.first,
                ending.pod,
                grant.flatMap(TrackedGrant::answer),
                Optional.ofNullable(exits.get(podUid)),
                grant.map(_ -> waitEnds)
                        .or(() -> Optional.of(clock.instant().plus(LOOK_AGAIN)).filter(_ -> hasUnreportedNode(podUid)))
                        .filter(_ -> mayHaveRun && clock.instant().isBefore(waitEnds))));
    }

    /** Whether the pod's GpuNode was lost. Its agent remembers the exits, and stores them in the new one. */
    private boolean hasUnreportedNode(String podUid) {
        return cache.workloadsOf(podUid).stream()
                .flatMap(workload -> Stream.ofNullable(workload.status().node()))
                .filter(this::isInService)
                .anyMatch(node -> cache.gpuNodes()
                        .named(node)
                        .map(found -> found.status().bootId())
                        .isEmpty());
    }

    private boolean isInService(String node) {
        return cache.nodes()
                .named(node)
                .filter(found -> !found.isOutOfService())
                .isPresent();
    }

    public Optional<Instant> nextDue() {
        return expiries.next();
    }

    private boolean isOfInterest(String podUid) {
        return cache.gpuPod(podUid).isPresent()
                || cache.workloadsOf(podUid).stream().anyMatch(workload -> !workload.finished());
    }

    /** Forgets the pods that have gone, once no GpuWorkload waits for their verdict. */
    public void advance() {
        for (String uid : expiries.takeDue(clock.instant())) {
            if (isOfInterest(uid)) {
                expiries.set(uid, clock.instant().plus(KEPT));
            } else {
                endings.remove(uid);
                exits.remove(uid);
            }
        }
    }
}
