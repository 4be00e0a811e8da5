package dev.berth.operator.workload;

import static java.util.Objects.requireNonNull;

import com.fasterxml.jackson.databind.node.ObjectNode;
import dev.berth.api.DisruptionCause;
import dev.berth.api.EvictionRequest;
import dev.berth.api.GpuWorkload;
import dev.berth.api.GpuWorkloadStatus;
import dev.berth.api.PodAnnotation;
import dev.berth.api.PodRequests;
import dev.berth.api.WorkloadState;
import dev.berth.operator.cache.ClusterCache;
import dev.berth.operator.cache.GpuPod;
import dev.berth.operator.cache.KeyIndex;
import dev.berth.operator.cache.QueueTimes;
import dev.berth.operator.cache.WorkloadRecord;
import dev.berth.operator.client.ObjectKey;
import dev.berth.operator.client.PodWriter;
import dev.berth.operator.client.WorkQueue;
import dev.berth.operator.queue.TimerQueue;
import dev.berth.operator.workload.jobs.JobAccounting;
import java.time.Duration;
import java.time.Instant;
import java.time.InstantSource;
import java.util.Comparator;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import java.util.concurrent.CompletableFuture;
import java.util.function.Consumer;
import java.util.stream.Stream;

/**
 * Hands the workload of an evicted pod to the next pod that its controller creates. Each vacancy goes to one pod. It is
 * stored in the evicted pod's mirror until the replacement's own annotations record it.
 */
public final class ReplacementTracker {
    private static final Duration VACANCY_KEPT = Duration.ofMinutes(10);

    /**
     * A workload whose pod is leaving.
     *
     * @param next the workload as the replacement will have it
     * @param overrun present if the pod's Job has yet to count it as failed
     * @param lasting it is kept for a replacement that comes only after the pod has gone
     */
    private record Vacancy(
            String slot,
            Workload next,
            Optional<String> overrun,
            boolean lasting,
            Map<String, Integer> indexFailures) {}

    private final ClusterCache cache;
    private final PodWriter pods;
    private final JobAccounting jobs;
    private final InstantSource clock;
    private final WorkQueue queue;
    /** By the UID of the leaving pod, as are the two maps below. */
    private final Map<String, Vacancy> vacancies = new HashMap<>();

    private final KeyIndex openBySlot = new KeyIndex();
    private final Map<String, String> takenBy = new HashMap<>();
    /** What each replacement has inherited, until its annotations say so. */
    private final Map<String, Workload> inherited = new HashMap<>();

    /** The replacements that are to end without running, each with what adds that end to a status patch. */
    private final Map<String, Consumer<ObjectNode>> endings = new HashMap<>();

    private final TimerQueue<String> expiries = new TimerQueue<>();

    public ReplacementTracker(ClusterCache cache, PodWriter pods, InstantSource clock) {
        this.cache = cache;
        this.pods = pods;
        this.jobs = new JobAccounting(cache);
        this.clock = clock;
        this.queue = new WorkQueue("replacement", 8, clock, this::record);
    }

    public WorkQueue queue() {
        return queue;
    }

    /** Finds the vacancies that an earlier operator left. The youngest pods are the likeliest replacements. */
    public void start(List<GpuPod> all) {
        all.forEach(pod -> follow(pod, false));
        cache.workloads().records().stream()
                .sorted(Comparator.comparing(WorkloadRecord::uid))
                .forEach(mirror -> {
                    restore(mirror);
                    restoreUncounted(mirror);
                });
        all.stream()
                .sorted(Comparator.comparing((GpuPod pod) -> pod.lineage().createdAt())
                        .reversed())
                .forEach(this::offer);
    }

    public void onPod(Optional<GpuPod> before, Optional<GpuPod> after) {
        GpuPod pod = after.or(() -> before).orElseThrow();
        follow(pod, after.isEmpty());
        after.filter(_ -> before.isEmpty()).ifPresent(this::offer);
        if (after.isEmpty()) {
            endings.remove(pod.uid());
            Optional.ofNullable(vacancies.get(pod.uid()))
                    .ifPresent(vacancy -> expiries.set(
                            pod.uid(), clock.instant().plus(vacancy.lasting ? VACANCY_KEPT : Duration.ZERO)));
        }
        if (pod.gated() && (after.isEmpty() || pod.deleteBy().isPresent()) && !pod.ended()) {
            // The controller will create another pod in place of this one, which never started.
            workloadOf(pod)
                    .predecessor()
                    .filter(uid -> takenBy.remove(uid, pod.uid()))
                    .ifPresent(uid -> openBySlot.add(requireNonNull(vacancies.get(uid)).slot, uid));
        }
        if (after.isEmpty() || pod.lineage().replaces().isPresent()) {
            inherited.remove(pod.uid());
        }
    }

    public Workload workloadOf(GpuPod pod) {
        return Optional.ofNullable(inherited.get(pod.uid())).orElseGet(() -> Workload.of(pod));
    }

    /** The pods that wait for this one to leave. */
    public List<GpuPod> of(String podUid) {
        return Stream.concat(
                        cache.replacementsOf(podUid).stream(),
                        Optional.ofNullable(takenBy.get(podUid)).flatMap(cache::gpuPod).stream())
                .toList();
    }

    /** The overrun that this replacement is to be failed for. */
    Optional<String> overrunFor(GpuPod pod) {
        return workloadOf(pod)
                .predecessor()
                .filter(uid -> pod.uid().equals(takenBy.get(uid)) && pod.gated() && pod.live())
                .map(vacancies::get)
                .flatMap(Vacancy::overrun);
    }

    /** Ends a Job's gated pod, so that the Job counts it in place of its predecessor. */
    void end(GpuPod pod, Consumer<ObjectNode> ending) {
        endings.put(pod.uid(), ending);
        queue.add(ObjectKey.of(pod.ref()));
    }

    /** What the mirror of this pod has to store, so that the vacancy survives a restart. */
    Optional<GpuWorkloadStatus.Vacancy> toStore(String podUid) {
        boolean recorded = Optional.ofNullable(takenBy.get(podUid))
                .filter(uid -> cache.gpuPod(uid).filter(this::needsRecord).isEmpty())
                .isPresent();
        return Optional.ofNullable(vacancies.get(podUid))
                .filter(vacancy -> vacancy.lasting && !recorded)
                .map(vacancy -> new GpuWorkloadStatus.Vacancy(vacancy.next.key(), vacancy.slot, vacancy.indexFailures));
    }

    public Optional<Instant> nextDue() {
        return expiries.next();
    }

    /** Drops the vacancies that have expired. Returns the UIDs of the pods that left them. */
    public List<String> advance() {
        List<String> expired = expiries.takeDue(clock.instant());
        expired.forEach(this::close);
        return expired;
    }

    /** Opens, updates or closes the pod's vacancy. After a gap in the watch, a pod can be gone that was last seen running. */
    private void follow(GpuPod pod, boolean gone) {
        PodRequests requests = pod.requests();
        boolean replaceable = pod.pin().isPresent()
                && !pod.lineage().isOwnedBy(GpuWorkload.KIND)
                && pod.lineage().owner().isPresent();
        boolean leaving = pod.lineage().isDetached()
                || ((gone || !pod.live()) && !requests.isEmpty())
                || (pod.deleteBy().isPresent() && pod.namesSignal() && !pod.ended());
        if (replaceable && leaving && (vacancies.containsKey(pod.uid()) || !wasFilled(pod))) {
            Workload workload = workloadOf(pod);
            Optional<String> overrun = requests.eviction()
                    .filter(request -> request.cause() == DisruptionCause.VramOverrun && request.jobFinalizerRemoved())
                    .map(EvictionRequest::detail);
            open(
                    pod.uid(),
                    new Vacancy(
                            pod.lineage().slot(),
                            new Workload(workload.key(), workload.queuedAt(), Optional.of(pod.uid())),
                            overrun,
                            requests.cause()
                                    .filter(cause -> cause != DisruptionCause.Deleted)
                                    .isPresent(),
                            pod.lineage().indexFailures()));
        } else if (!leaving && pod.deleteBy().isEmpty()) {
            close(pod.uid());
        }
    }

    private boolean wasFilled(GpuPod pod) {
        return cache.workloadsOf(pod.uid()).stream()
                .anyMatch(mirror -> mirror.finished()
                        && mirror.status().displaced() != null
                        && mirror.status().displaced().vacancy() == null);
    }

    private void restore(WorkloadRecord mirror) {
        GpuWorkloadStatus.Eviction left = mirror.status().displaced();
        if (left == null
                || left.vacancy() == null
                || cache.gpuPod(left.podUid()).isPresent()) {
            return;
        }
        Workload next = new Workload(
                left.vacancy().workload(),
                QueueTimes.parse(left.queuedAt()).orElse(mirror.queuedAt()),
                Optional.of(left.podUid()));
        open(
                left.podUid(),
                new Vacancy(
                        left.vacancy().slot(),
                        next,
                        Optional.of(left.detail())
                                .filter(_ -> left.cause() == DisruptionCause.VramOverrun && left.job() != null),
                        true,
                        left.vacancy().indexFailures()));
        expiries.set(left.podUid(), clock.instant().plus(VACANCY_KEPT));
    }

    /**
     * A Job's pod can have finished and been deleted while it was hidden, with no operator there to store a vacancy. The
     * Job then creates another pod, which must learn how this one ended.
     */
    private void restoreUncounted(WorkloadRecord mirror) {
        String podUid = mirror.mirrorOf().orElse(null);
        Instant end = MirrorStatus.podGoneSince(mirror.status())
                .orElseGet(clock::instant)
                .plus(VACANCY_KEPT);
        if (podUid == null
                || !jobs.canCountTwice(mirror.jobUid())
                || mirror.status().state() == WorkloadState.Failed
                || end.isBefore(clock.instant())
                || vacancies.containsKey(podUid)
                || cache.gpuPod(podUid).isPresent()) {
            return;
        }
        Workload next = new Workload(podUid, mirror.queuedAt(), Optional.of(podUid));
        open(podUid, new Vacancy(mirror.jobSlot().orElseThrow(), next, Optional.empty(), false, Map.of()));
        expiries.set(podUid, end);
    }

    private void open(String podUid, Vacancy vacancy) {
        if (vacancies.put(podUid, vacancy) == null) {
            cache.replacementsOf(podUid).stream()
                    .filter(pod -> pod.deleteBy().isEmpty())
                    .findFirst()
                    .ifPresentOrElse(pod -> takenBy.put(podUid, pod.uid()), () -> openBySlot.add(vacancy.slot, podUid));
        }
        of(podUid).forEach(pod -> queue.add(ObjectKey.of(pod.ref())));
    }

    private void close(String podUid) {
        Optional.ofNullable(vacancies.remove(podUid)).ifPresent(vacancy -> openBySlot.remove(vacancy.slot, podUid));
        takenBy.remove(podUid);
    }

    /** Gives a new pod the oldest vacancy of its slot. */
    private void offer(GpuPod pod) {
        if (!pod.gated() || !pod.live() || pod.lineage().replaces().isPresent()) {
            return;
        }
        openBySlot.get(pod.lineage().slot()).stream()
                .min(Comparator.comparing(
                        uid -> requireNonNull(vacancies.get(uid)).next.queuedAt()))
                .ifPresent(uid -> {
                    openBySlot.remove(pod.lineage().slot(), uid);
                    takenBy.put(uid, pod.uid());
                    inherited.put(pod.uid(), requireNonNull(vacancies.get(uid)).next);
                    queue.add(ObjectKey.of(pod.ref()));
                });
    }

    private boolean needsRecord(GpuPod pod) {
        return inherited.containsKey(pod.uid()) || overrunFor(pod).isPresent();
    }

    private CompletableFuture<?> record(ObjectKey key) {
        Optional<GpuPod> found = cache.gpuPod(key.id());
        Optional<Consumer<ObjectNode>> ending =
                found.filter(pod -> pod.gated() && pod.live()).map(pod -> endings.get(pod.uid()));
        GpuPod pod = found.filter(each -> ending.isPresent() || inherited.containsKey(each.uid()))
                .orElse(null);
        if (pod == null) {
            return WorkQueue.done();
        }
        Workload workload = workloadOf(pod);
        ObjectNode patch = PodWriter.patchFor(pod);
        patch.withObject("/metadata/annotations")
                .put(PodAnnotation.WORKLOAD_ID.key(), workload.key())
                .put(PodAnnotation.QUEUED_AT.key(), workload.queuedAt().toString())
                .put(PodAnnotation.REPLACES.key(), workload.predecessor().orElseThrow());
        workload.predecessor()
                .map(vacancies::get)
                .ifPresent(vacancy -> JobAccounting.carryIndexFailures(pod, vacancy.indexFailures, patch));
        ending.ifPresent(end -> end.accept(patch));
        return ending.isPresent() ? pods.patchStatus(pod, patch) : pods.patch(pod, patch);
    }
}
