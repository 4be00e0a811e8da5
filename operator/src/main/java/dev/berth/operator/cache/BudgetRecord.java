package dev.berth.operator.cache;

import dev.berth.operator.placement.filter.Selector;

/** A PodDisruptionBudget. */
public record BudgetRecord(String namespace, String name, Selector pods, int disruptionsAllowed) {
    public String key() {
        return namespace + "/" + name;
    }
}
