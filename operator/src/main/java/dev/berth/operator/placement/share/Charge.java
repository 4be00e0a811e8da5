package dev.berth.operator.placement.share;

import java.time.Instant;
import java.util.Map;
import java.util.Optional;

/**
 * What one allocation counts for in its queue.
 *
 * @param byProduct {@link MicroGpus} by the GPU's product name
 * @param reclaimable it may be evicted for another queue
 * @param startedAt when its pod started or was last thawed; empty while it waits for either
 */
public record Charge(
        String queue, Map<String, Long> byProduct, State state, boolean reclaimable, Optional<Instant> startedAt) {

    public enum State {
        HELD,
        NOMINATED,
        LEAVING
    }

    public long total() {
        long total = 0;
        for (long amount : byProduct.values()) {
            total += amount;
        }
        return total;
    }

    public Charge asLeaving() {
        return new Charge(queue, byProduct, State.LEAVING, reclaimable, startedAt);
    }
}
