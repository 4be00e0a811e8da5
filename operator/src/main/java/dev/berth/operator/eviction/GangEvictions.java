package dev.berth.operator.eviction;

import dev.berth.api.CheckpointRequest;
import dev.berth.api.DisruptionCause;
import dev.berth.api.PodRef;
import dev.berth.api.PodRequests;
import dev.berth.operator.binding.GrantTracker;
import dev.berth.operator.binding.OperatorContext;
import dev.berth.operator.cache.ClusterCache;
import dev.berth.operator.cache.GangRef;
import dev.berth.operator.cache.GpuPod;
import dev.berth.operator.gang.Gang;
import dev.berth.operator.gang.GangTracker;
import dev.berth.request.Comparables;
import java.time.Duration;
import java.time.InstantSource;
import java.util.Comparator;
import java.util.HashMap;
import java.util.HashSet;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import java.util.Set;
import java.util.function.Consumer;
import java.util.function.Predicate;

/**
 * Makes the pods of a gang checkpoint together. First all of them get a request that is held, which keeps their Job from
 * counting any exit. Then all the requests are released, and no pod is evicted until all have saved or their grace has ended.
 */
final class GangEvictions {
    /** Up to this size, all the requests are released within a moment of each other. */
    private static final int SMALL_GANG = 16;

    /** A larger gang gets a common time for its signals, far enough ahead for all the writes. */
    private static final Duration RELEASE_PER_POD = Duration.ofMillis(30);

    private static final class Entry {
        /** The ID of the request for which each pod has saved, by the pod's UID. */
        private final Map<String, String> saved = new HashMap<>();

        private Optional<GangProgress> progress = Optional.empty();
        private boolean together;

        boolean hasSaved(GpuPod pod) {
            return !pod.live()
                    || pod.requests()
                            .id()
                            .filter(id -> id.equals(saved.get(pod.uid())))
                            .isPresent();
        }
    }

    private final ClusterCache cache;
    private final GrantTracker grants;
    private final GangTracker gangs;

    private final Predicate<GpuPod> isPreempted;
    private final Consumer<PodRef> onChange;
    private final InstantSource clock;
    private final Map<String, Entry> entries = new HashMap<>();
    private final Set<String> outdated = new HashSet<>();

    GangEvictions(
            OperatorContext context,
            GrantTracker grants,
            GangTracker gangs,
            Predicate<GpuPod> isPreempted,
            Consumer<PodRef> onChange) {
        this.cache = context.cache();
        this.clock = context.clock();
        this.grants = grants;
        this.gangs = gangs;

        this.isPreempted = isPreempted;
        this.onChange = onChange;
    }

    void outdate(GpuPod pod) {
        pod.gang().map(GangRef::key).ifPresent(outdated::add);
    }

    /** Empty for a pod that checkpoints alone, as one beyond its gang's minimum does while the others stay. */
    Optional<GangProgress> progressOf(GpuPod pod) {
        Optional<String> key = grants.gangs().gangOf(pod);
        key.filter(outdated::contains).ifPresent(this::refresh);
        return key.map(entries::get)
                .filter(entry -> entry.together || !grants.gangs().isExtra(pod))
                .flatMap(entry -> entry.progress);
    }

    /** Notes whether the wait for this pod's checkpoint has ended. It begins again if a process reaches the GPU late. */
    void setSaved(GpuPod pod, boolean saved) {
        Optional<String> id = pod.requests().id().filter(_ -> saved);
        pod.gang().map(gang -> entries.get(gang.key())).ifPresent(entry -> {
            if (!id.equals(Optional.ofNullable(entry.saved.get(pod.uid())))) {
                entry.saved.compute(pod.uid(), (_, _) -> id.orElse(null));
                outdate(pod);
                onChange.accept(pod.ref());
            }
        });
    }

    void refresh(String key) {
        outdated.remove(key);
        Gang gang = gangs.named(key).orElse(null);
        if (gang == null) {
            entries.remove(key);
            return;
        }
        // A deleted pod takes part until its signal has been released.
        List<GpuPod> pods = cache.membersOf(key).stream()
                .flatMap(member -> member.asGpuPod().stream())
                .filter(pod -> pod.pin().isPresent()
                        && !pod.ended()
                        && (pod.live() || pod.requests().isHeld()))
                .toList();
        List<GpuPod> essential =
                pods.stream().filter(pod -> !grants.gangs().isExtra(pod)).toList();
        Entry entry = entries.computeIfAbsent(key, _ -> new Entry());
        entry.saved.keySet().removeIf(uid -> cache.gpuPod(uid).isEmpty());
        Optional<EvictionReason> reason = reasonFor(gang, pods, essential);
        boolean leaving =
                reason.isPresent() || essential.stream().anyMatch(pod -> isPreempted.test(pod) || stopsGang(pod));
        Optional<String> checkpointId = essential.stream()
                .flatMap(pod -> pod.requests().checkpoint().stream())
                .filter(request -> request.cause() == DisruptionCause.CheckpointRequested && !request.closed())
                .map(CheckpointRequest::id)
                .min(Comparator.naturalOrder());
        boolean allRequested = pods.stream()
                .allMatch(pod ->
                        leaving ? pod.requests().eviction().isPresent() : hasCheckpointRequest(pod, checkpointId));
        Optional<GangProgress> progress = Optional.of(new GangProgress(
                reason,
                isLasting(gang, pods),
                checkpointId,
                allRequested ? Optional.of(signalTime(entry, pods)) : Optional.empty(),
                !leaving || pods.stream().allMatch(entry::hasSaved)));
        boolean together = leaving || checkpointId.isPresent();
        if (!progress.equals(entry.progress) || together != entry.together) {
            entry.progress = progress;
            entry.together = together;
            pods.forEach(pod -> onChange.accept(pod.ref()));
        }
    }

    private Optional<EvictionReason> reasonFor(Gang gang, List<GpuPod> pods, List<GpuPod> essential) {
        if (pods.stream().anyMatch(gang::hasGivenUp)) {
            return Optional.of(new EvictionReason(
                    DisruptionCause.GangStopped,
                    "Its gang has run with too few pods for too long, so it gives its GPUs back."));
        }
        // A pod that names no signal has nothing to save together, and leaves alone.
        return essential.stream()
                .filter(pod -> pod.namesSignal()
                        && pod.boundTo().isPresent()
                        && pod.requests().eviction().isPresent()
                        && !stopsGang(pod))
                .min(Comparator.comparing(GpuPod::uid))
                .or(() -> exitedAlone(gang, pods))
                .filter(_ -> gang.mayStop(pods))
                .map(pod -> new EvictionReason(
                        DisruptionCause.GangStopped,
                        "The pod " + pod.ref().name()
                                + " has to leave, so its whole gang checkpoints and starts again."));
    }

    /**
     * A pod that has exited on a checkpoint signal, while one of these has no request for a checkpoint. That one would fail for
     * lack of its peer, and its Job would count the failure.
     */
    private static Optional<GpuPod> exitedAlone(Gang gang, List<GpuPod> running) {
        return gang.findExitedOnSignal()
                .filter(_ -> running.stream()
                        .anyMatch(pod -> pod.requests().checkpoint().isEmpty()));
    }

    /** Once one pod may have had its signal, the others must have theirs. Once one has left, the others must follow. */
    private boolean isLasting(Gang gang, List<GpuPod> pods) {
        List<GpuPod> asked = pods.stream().filter(GangEvictions::stopsGang).toList();
        if (gang.isBroken()) {
            return asked.stream()
                    .anyMatch(pod -> !pod.requests().isHeld()
                            || pod.requests().cause().equals(Optional.of(DisruptionCause.GangStopped)));
        }
        return asked.stream()
                        .anyMatch(pod -> pod.namesSignal() && !pod.requests().isHeld())
                && asked.stream()
                        .anyMatch(pod -> pod.namesSignal()
                                && pod.boundTo().isPresent()
                                && !isAnswered(pod, pod.requests().id().orElseThrow()));
    }

    /** The time stays the same for as long as any request is held. */
    private long signalTime(Entry entry, List<GpuPod> pods) {
        if (pods.size() <= SMALL_GANG
                || pods.stream().noneMatch(pod -> pod.requests().isHeld())) {
            return PodRequests.AT_ONCE;
        }
        Duration lead = Comparables.min(
                RELEASE_PER_POD.multipliedBy(pods.size()), PodRequests.LONGEST_SIGNAL_DELAY.minusSeconds(5));
        return entry.progress
                .flatMap(GangProgress::signalAt)
                .filter(time -> time != PodRequests.AT_ONCE)
                .orElseGet(() -> clock.instant().plus(lead).toEpochMilli());
    }

    private boolean hasCheckpointRequest(GpuPod pod, Optional<String> id) {
        return id.isEmpty() || !pod.namesSignal() || !pod.requests().isEmpty() || isAnswered(pod, id.get());
    }

    private boolean isAnswered(GpuPod pod, String requestId) {
        return grants.answerFor(pod)
                .flatMap(answer -> answer.reportOn(requestId))
                .isPresent();
    }

    /** Whether the pod's request is one that the whole gang gets. */
    static boolean stopsGang(GpuPod pod) {
        return pod.requests()
                .eviction()
                .filter(request ->
                        request.cause() == DisruptionCause.Preempted || request.cause() == DisruptionCause.GangStopped)
                .isPresent();
    }
}
