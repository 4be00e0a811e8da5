package dev.berth.agent.cpu;

import dev.berth.api.MlPhase;
import java.time.Duration;
import java.util.Map;

/**
 * Counts what the sched_ext scheduler has done since it was attached.
 *
 * @param waitsByPhase the waits of the GPU pods' tasks
 * @param otherWaits the waits of all other tasks
 * @param longWaitsByPod the waits of over 5 ms, by pod UID. Those whose events were dropped are missing
 */
public record SchedulerCounts(
        Map<Count, Long> counts,
        Map<MlPhase, Waits> waitsByPhase,
        Waits otherWaits,
        Map<String, Waits> longWaitsByPod) {
    public static final SchedulerCounts NONE = new SchedulerCounts(Map.of(), Map.of(), Waits.NONE, Map.of());

    /** These must stay in the order of the counters in the BPF program. */
    public enum Count {
        DECISIONS,
        PREEMPTIONS,
        STEERED,
        STEALS,
        THROTTLES,
        RESCUES,
        DROPPED_EVENTS
    }

    /** How often tasks waited for a CPU, and for how long in all. */
    public record Waits(long count, Duration total) {
        public static final Waits NONE = new Waits(0, Duration.ZERO);

        public Waits plus(Waits other) {
            return new Waits(count + other.count, total.plus(other.total));
        }
    }

    public long of(Count count) {
        return counts.getOrDefault(count, 0L);
    }

    public Waits of(MlPhase phase) {
        return waitsByPhase.getOrDefault(phase, Waits.NONE);
    }
}
