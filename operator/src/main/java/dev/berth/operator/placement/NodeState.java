package dev.berth.operator.placement;

import dev.berth.operator.placement.filter.NodeFacts;
import java.util.List;
import java.util.Optional;

/**
 * A node with GPUs, as the grants and its agent describe it.
 *
 * @param unavailable why it takes no new grants
 * @param reportExpected its agent has not listed the GPUs yet, but may still do so
 */
public record NodeState(
        NodeFacts facts,
        List<Gpu> gpus,
        List<Allocation> allocations,
        int maxPodsPerGpu,
        Optional<String> unavailable,
        boolean reportExpected) {
    /** A GpuNode lists all of its grants, and must stay within the size of one object. */
    public static final int MAX_GRANTS = 512;

    public static final String UPGRADING_DRIVER = "its driver is being upgraded";

    public NodeState withAllocations(List<Allocation> others) {
        return new NodeState(facts, gpus, others, maxPodsPerGpu, unavailable, reportExpected);
    }
}
