package dev.berth.operator.cache;

import dev.berth.api.Names;
import dev.berth.operator.placement.filter.NodeFacts;

/**
 * A Node.
 *
 * @param devicePlugin it advertises NVIDIA's own GPU resource
 */
public record NodeRecord(String uid, NodeFacts facts, boolean devicePlugin) {
    /** An administrator has stated that the node is switched off, so nothing runs there any more. */
    public boolean isOutOfService() {
        return facts.taints().stream().anyMatch(taint -> taint.key().equals(Names.OUT_OF_SERVICE_TAINT));
    }
}
