package dev.berth.agent.phase;

import dev.berth.agent.gpu.CardRange;
import dev.berth.agent.gpu.CardSample;
import java.util.Map;
import java.util.OptionalInt;
import java.util.Set;

/**
 * A card, its sensors, and who is on it.
 *
 * @param pidsByPod Berth's pods that have a process on it, by UID
 * @param strangers it also computes for somebody else
 */
public record CardLook(
        String uuid, CardRange range, CardSample sample, Map<String, Set<Long>> pidsByPod, boolean strangers) {
    /** Empty if the driver does not tell the processes apart. */
    public OptionalInt percentOf(String podUid) {
        if (sample.percentByPid().isEmpty()) {
            return OptionalInt.empty();
        }
        int sum = 0;
        for (long pid : pidsByPod.getOrDefault(podUid, Set.of())) {
            sum += sample.percentByPid().get().getOrDefault(pid, 0);
        }
        return OptionalInt.of(sum);
    }

    public int users() {
        return pidsByPod.size() + (strangers ? 1 : 0);
    }
}
