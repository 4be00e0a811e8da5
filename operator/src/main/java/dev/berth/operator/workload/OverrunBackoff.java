package dev.berth.operator.workload;

import dev.berth.operator.cache.GpuPod;
import dev.berth.operator.queue.WaitReason;
import dev.berth.operator.queue.WaitStatus;
import dev.berth.request.Comparables;
import dev.berth.request.GpuRequest;
import java.time.Duration;
import java.time.Instant;
import java.util.HashMap;
import java.util.Map;
import java.util.Optional;

/**
 * Delays the next pod of a workload that keeps overrunning its grant, as the kubelet delays a container that keeps
 * crashing. The delay belongs to one workload, so it holds up none of its controller's other replicas.
 */
public final class OverrunBackoff {
    private static final Duration FIRST_DELAY = Duration.ofSeconds(10);
    private static final Duration LONGEST_DELAY = Duration.ofMinutes(5);
    private static final Duration FORGET_AFTER = Duration.ofMinutes(10);

    /** Why a pod waits, and until when. */
    record Delay(WaitStatus reason, Instant until) {}

    /** What tells a StatefulSet's or DaemonSet's new template from its old one. A change may be the cure. */
    private record Template(GpuRequest request, Optional<String> revision) {
        static Template of(GpuPod pod) {
            return new Template(
                    pod.request(), Optional.ofNullable(pod.info().labels().get("controller-revision-hash")));
        }
    }

    private record Streak(Template template, int overruns, Duration delay, Instant until, String detail) {}

    /** By the workload's key. */
    private final Map<String, Streak> streaks = new HashMap<>();

    /** Counts a pod that has just been removed for an overrun. The workload's first overrun delays nothing. */
    void count(Workload workload, GpuPod pod, String detail, Instant now) {
        streaks.values().removeIf(streak -> streak.until.plus(FORGET_AFTER).isBefore(now));
        Optional<Streak> last = streakOf(workload, pod);
        Duration delay = last.map(streak -> streak.delay.isZero()
                        ? FIRST_DELAY
                        : Comparables.min(streak.delay.multipliedBy(2), LONGEST_DELAY))
                .orElse(Duration.ZERO);
        int overruns = last.map(Streak::overruns).orElse(0) + 1;
        streaks.put(workload.key(), new Streak(Template.of(pod), overruns, delay, now.plus(delay), detail));
    }

    Optional<Delay> delayFor(Workload workload, GpuPod pod, Instant now) {
        return streakOf(workload, pod)
                .filter(streak -> now.isBefore(streak.until))
                .map(streak -> new Delay(
                        new WaitStatus(
                                WaitReason.OverrunBackOff,
                                "Waits for %d s, because the %d pods before it overran their grants. The last one: %s"
                                        .formatted(streak.delay.toSeconds(), streak.overruns, streak.detail)),
                        streak.until));
    }

    private Optional<Streak> streakOf(Workload workload, GpuPod pod) {
        return Optional.ofNullable(streaks.get(workload.key()))
                .filter(streak -> streak.template.equals(Template.of(pod)));
    }
}
