package dev.berth.operator.planning;

import dev.berth.api.PodRef;
import java.util.List;
import java.util.Map;

/**
 * A grant that takes up room.
 *
 * @param id the grant's ID
 * @param booked MiB by card UUID: the grant, or the measured use where that is more
 * @param grantedMiB the sum that counts against the Namespace's quota
 * @param budgets the PodDisruptionBudgets that an eviction would draw on
 */
public record Holder(
        String id,
        PodRef pod,
        Rank rank,
        Map<String, Long> booked,
        long grantedMiB,
        boolean exclusive,
        Standing standing,
        List<String> budgets) {
    public enum Standing {
        /** Not preemptible, or told to leave long ago and still there. */
        FIXED,
        /** Preemptible, but the API server has just refused its eviction. */
        PROTECTED,
        PREEMPTIBLE,
        /** Already asked to step aside, which can still be called off. */
        CHECKPOINTING,
        /** Will be gone soon, whatever the plan says. */
        LEAVING,
        /** Not there yet: room that the plan keeps for a waiter. */
        PROMISED;

        boolean preemptible() {
            return this == PROTECTED || this == PREEMPTIBLE || this == CHECKPOINTING;
        }
    }

    long on(Card card) {
        return booked.getOrDefault(card.uuid(), 0L);
    }
}
