package dev.berth.agent.watchdog;

import static java.util.Objects.requireNonNullElse;

import dev.berth.api.PodRef;
import java.time.Duration;
import java.util.LinkedHashMap;

/**
 * Remembers work that exits on an emergency checkpoint soon after it has started. Its next pod would fill the GPU as far
 * and exit again, for ever. That pod therefore gets no alarm until the GPU is halfway from that level to full.
 */
final class CheckpointLoopBackoff {
    private static final Duration YOUNG = Duration.ofMinutes(1);
    private static final int MOST = 256;

    private final LinkedHashMap<String, Double> exemptBelowPercent = new LinkedHashMap<>();

    /** {@code age} is how long the pod had been on its GPUs when the alarm was raised. */
    void exited(PodRef pod, Duration age, double gpuPercent) {
        if (age.compareTo(YOUNG) >= 0) {
            exemptBelowPercent.remove(work(pod));
            return;
        }
        exemptBelowPercent.putLast(work(pod), (gpuPercent + 100) / 2);
        if (exemptBelowPercent.size() > MOST) {
            exemptBelowPercent.pollFirstEntry();
        }
    }

    boolean exempts(PodRef pod, double gpuPercent) {
        return gpuPercent < exemptBelowPercent.getOrDefault(work(pod), 0.0);
    }

    private static String work(PodRef pod) {
        return requireNonNullElse(pod.owner(), pod.uid());
    }
}
