package dev.berth.operator.fit;

/**
 * A pod that is on a node or on its way there.
 *
 * @param id the grant's ID if it has one, else the pod's UID
 */
public record Resident(String id, NodeFacts node, Footprint footprint, boolean terminating) {}
