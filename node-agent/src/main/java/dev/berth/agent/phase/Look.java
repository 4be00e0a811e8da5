package dev.berth.agent.phase;

import java.time.Duration;
import java.util.List;
import java.util.Map;

/**
 * One look at the node.
 *
 * @param at from a clock that never steps
 * @param pods by UID
 */
public record Look(Duration at, List<CardLook> cards, Map<String, PodActivity> pods) {
    public PodActivity activity(String podUid) {
        return pods.getOrDefault(podUid, PodActivity.UNSEEN);
    }
}
