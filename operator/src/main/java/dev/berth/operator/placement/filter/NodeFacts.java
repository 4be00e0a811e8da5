package dev.berth.operator.placement.filter;

import java.util.List;
import java.util.Map;

/**
 * A node, as the scheduler sees it.
 *
 * @param taints a cordon is one of them
 */
public record NodeFacts(String name, Map<String, String> labels, List<Taint> taints, Resources allocatable) {
    public static final Taint CORDON = new Taint("node.kubernetes.io/unschedulable", "", "NoSchedule");

    public record Taint(String key, String value, String effect) {
        boolean isPreference() {
            return effect.equals("PreferNoSchedule");
        }
    }
}
