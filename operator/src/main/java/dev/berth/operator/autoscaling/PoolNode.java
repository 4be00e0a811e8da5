package dev.berth.operator.autoscaling;

import dev.berth.operator.cache.NodeRecord;
import dev.berth.operator.placement.NodeInfo;
import dev.berth.operator.placement.filter.NodeFacts;
import java.util.Optional;

/**
 * A GPU node, as it matters to an autoscaler.
 *
 * @param info empty if the scheduler does not know it as a GPU node
 * @param usable it takes grants
 * @param started it has been usable, or is no longer expected to become so. Until then placeholders may count on it
 * @param inUse it has grants or nominations, or had them a moment ago
 */
record PoolNode(NodeRecord node, Optional<NodeInfo> info, boolean usable, boolean started, boolean inUse) {
    static final String HOSTNAME = "kubernetes.io/hostname";
    static final String INSTANCE_TYPE = "node.kubernetes.io/instance-type";

    NodeFacts facts() {
        return node.facts();
    }
}
