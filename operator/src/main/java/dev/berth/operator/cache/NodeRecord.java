package dev.berth.operator.cache;

import dev.berth.api.Names;
import dev.berth.operator.placement.filter.NodeFacts;
import java.util.Map;

/**
 * A Node.
 *
 * @param gpuCapacity the capacity of each GPU resource that it lists. A plugin that restarts zeroes only the allocatable amount
 */
public record NodeRecord(String uid, NodeFacts facts, Map<String, Long> gpuCapacity) {
    /** An administrator has stated that the node is switched off, so nothing runs there any more. */
    public boolean isOutOfService() {
        return facts.taints().stream().anyMatch(taint -> taint.key().equals(Names.OUT_OF_SERVICE_TAINT));
    }
}
