package dev.berth.agent.energy;

import dev.berth.agent.phase.CardLook;
import java.util.HashMap;
import java.util.Map;

/** Splits a card's energy between the pods on it. */
public final class Shares {
    private Shares() {}

    /**
     * Each pod's fraction, by UID: by utilisation, or evenly when none is busy or the driver does not say. What is
     * missing from 1 is the rest: all of an empty card, and the part of processes that are not Berth's.
     */
    public static Map<String, Double> of(CardLook card) {
        Map<String, Double> weights = new HashMap<>();
        card.pidsByPod()
                .keySet()
                .forEach(pod -> weights.put(pod, (double) card.percentOf(pod).orElse(0)));
        double total = card.strangers()
                ? card.sample().percentByPid().orElse(Map.of()).values().stream()
                        .mapToInt(Integer::intValue)
                        .sum()
                : weights.values().stream().mapToDouble(Double::doubleValue).sum();
        weights.replaceAll((_, weight) -> total > 0 ? weight / total : 1.0 / card.users());
        return weights;
    }
}
