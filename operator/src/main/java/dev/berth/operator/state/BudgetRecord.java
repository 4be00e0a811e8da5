package dev.berth.operator.state;

import dev.berth.operator.fit.Selector;

/** A PodDisruptionBudget. */
public record BudgetRecord(String namespace, String name, Selector pods, int disruptionsAllowed) {
    public String key() {
        return namespace + "/" + name;
    }
}
