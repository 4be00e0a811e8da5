package dev.berth.operator.state;

import dev.berth.operator.fit.NodeFacts;

/**
 * A Node.
 *
 * @param devicePlugin it advertises NVIDIA's own GPU resource
 */
public record NodeRecord(String uid, NodeFacts facts, boolean devicePlugin) {}
