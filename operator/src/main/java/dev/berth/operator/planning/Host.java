package dev.berth.operator.planning;

import dev.berth.operator.fit.NodeFacts;
import java.util.List;
import java.util.Optional;

/**
 * A node with GPUs.
 *
 * @param unavailable why it takes no new grants
 */
public record Host(
        NodeFacts node, List<Card> cards, List<Holder> holders, int maxPodsPerGpu, Optional<String> unavailable) {
    /** A GpuNode lists them all, and must stay within the size of one object. */
    static final int MOST_GRANTS = 512;
}
