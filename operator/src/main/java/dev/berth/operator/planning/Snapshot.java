package dev.berth.operator.planning;

import dev.berth.operator.fit.NodeFacts;
import dev.berth.operator.fit.Resident;
import java.time.Instant;
import java.util.List;
import java.util.Map;

/**
 * The cluster at one moment.
 *
 * @param hosts in a lasting order, which breaks ties between equally good nodes
 * @param nodes every node, with or without GPUs
 * @param disruptionsAllowed by PodDisruptionBudget
 * @param running what the pods that hold grants asked for
 * @param allCardsKnown every GPU node has reported, so a request that fits no card can be rejected
 */
public record Snapshot(
        Instant now,
        List<Host> hosts,
        List<NodeFacts> nodes,
        List<Resident> residents,
        Map<String, Tenant> tenants,
        Map<String, Integer> disruptionsAllowed,
        List<Ask> running,
        List<Waiter> waiters,
        boolean allCardsKnown) {
    Tenant tenant(String namespace) {
        return tenants.getOrDefault(namespace, Tenant.UNLIMITED);
    }
}
