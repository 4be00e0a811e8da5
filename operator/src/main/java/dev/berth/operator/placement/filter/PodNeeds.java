package dev.berth.operator.placement.filter;

import java.util.List;

/**
 * All that decides where the scheduler can put a pod.
 *
 * @param volumeRules where its volumes can be reached
 * @param soleClaims its ReadWriteOncePod claims
 */
public record PodNeeds(
        Footprint footprint, Constraints constraints, List<NodeRule> volumeRules, List<String> soleClaims) {}
