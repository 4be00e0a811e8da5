package dev.berth.operator.workload;

import dev.berth.operator.cache.ClusterCache;
import dev.berth.operator.cache.GpuPod;
import dev.berth.operator.cache.WorkloadRecord;
import dev.berth.operator.placement.PendingWorkload;
import dev.berth.operator.queue.TimerQueue;
import dev.berth.operator.queue.WaitStatus;
import dev.berth.operator.scheduler.Nominee;
import dev.berth.operator.scheduler.Scheduler;
import java.time.Duration;
import java.time.Instant;
import java.util.HashMap;
import java.util.Map;
import java.util.Optional;
import java.util.Set;
import java.util.function.Function;

/** Puts gated pods into the scheduler's queue under the keys of their workloads, or hands them to their gangs. */
public final class PodQueue {
    /** How long a nomination is kept for a GpuWorkload that is between two pods. */
    private static final Duration PODLESS_TIMEOUT = Duration.ofSeconds(10);

    private final ClusterCache cache;
    private final Scheduler scheduler;
    private final GangQueue gangs;

    /** The key under which each pod is in the queue. A gang's member has its own UID. */
    private final Map<String, String> keys = new HashMap<>();

    private final TimerQueue<String> podless = new TimerQueue<>();

    public PodQueue(ClusterCache cache, Scheduler scheduler, GangQueue gangs) {
        this.cache = cache;
        this.scheduler = scheduler;
        this.gangs = gangs;
    }

    Set<String> podUids() {
        return keys.keySet();
    }

    Optional<WaitStatus> whyWaiting(String podUid) {
        return gangs.whyWaiting(podUid)
                .or(() -> Optional.ofNullable(keys.get(podUid)).flatMap(scheduler::whyWaiting));
    }

    Optional<Instant> nextDue() {
        return podless.next();
    }

    void advance(Instant now) {
        podless.takeDue(now).forEach(scheduler::remove);
    }

    /** {@code withKey} makes the pod's entry in the queue, for the key that it gets. */
    void put(GpuPod pod, Workload workload, Function<String, PendingWorkload> withKey) {
        if (pod.gang().isPresent()) {
            takeOwnKey(pod.uid()).filter(key -> !key.equals(pod.uid())).ifPresent(scheduler::remove);
            keys.put(pod.uid(), pod.uid());
            gangs.offer(pod.gang().get().key(), withKey.apply(pod.uid()));
            return;
        }
        gangs.withdraw(pod.uid());
        String key = keys.computeIfAbsent(
                pod.uid(), _ -> isQueuedForAnother(workload.key(), pod) ? pod.uid() : workload.key());
        podless.cancel(key);
        scheduler.enqueue(withKey.apply(key));
    }

    /** Queues a frozen pod under its own UID. */
    void putFrozen(PendingWorkload thaw) {
        takeOwnKey(thaw.key()).filter(key -> !key.equals(thaw.key())).ifPresent(scheduler::remove);
        keys.put(thaw.key(), thaw.key());
        scheduler.enqueue(thaw);
    }

    /** The pod is still gated, but something keeps it out of the queue. */
    void remove(String podUid) {
        gangs.withdraw(podUid);
        takeOwnKey(podUid).ifPresent(scheduler::remove);
    }

    /** A GpuWorkload whose waiting pod is being replaced keeps its nomination. Nobody else waits for its next pod. */
    void leave(String podUid, Instant now) {
        gangs.withdraw(podUid);
        takeOwnKey(podUid).ifPresent(key -> {
            Nominee nominee = scheduler.nominees().get(key);
            if (nominee != null
                    && cache.workloads()
                            .withUid(key)
                            .filter(WorkloadRecord::wantsPod)
                            .isPresent()) {
                scheduler.enqueue(nominee.workload().withoutPod());
                podless.set(key, now.plus(PODLESS_TIMEOUT));
            } else {
                scheduler.remove(key);
            }
        });
    }

    /** Empty if the workload's next pod has taken the key over. */
    private Optional<String> takeOwnKey(String podUid) {
        return Optional.ofNullable(keys.remove(podUid))
                .filter(key -> scheduler
                        .waiting(key)
                        .filter(each -> each.pod().uid().equals(podUid))
                        .isPresent());
    }

    private boolean isQueuedForAnother(String key, GpuPod pod) {
        return scheduler
                .waiting(key)
                .map(PendingWorkload::pod)
                .filter(other -> !other.uid().equals(pod.uid()))
                .flatMap(other -> cache.gpuPod(other.uid()))
                .filter(GpuPod::live)
                .isPresent();
    }
}
