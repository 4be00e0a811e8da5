package dev.berth.agent.power.energy;

import dev.berth.api.MlPhase;
import java.util.Map;
import java.util.TreeMap;

/** The running totals of a GPU or a pod. */
final class UsageTotals {
    private final Map<String, Double> seconds = new TreeMap<>();
    private double joules;

    UsageTotals() {}

    UsageTotals(double joules, Map<String, Double> seconds) {
        this.joules = joules;
        this.seconds.putAll(seconds);
    }

    void use(double newJoules) {
        joules += newJoules;
    }

    void spend(MlPhase phase, double elapsedS) {
        seconds.merge(phase.name(), elapsedS, Double::sum);
    }

    double joules() {
        return rounded(joules);
    }

    Map<String, Double> seconds() {
        Map<String, Double> shown = new TreeMap<>(seconds);
        shown.replaceAll((_, value) -> rounded(value));
        return shown;
    }

    static double rounded(double value) {
        return Math.rint(value * 1000) / 1000;
    }
}
