package dev.berth.agent.energy;

import dev.berth.api.CardEnergy;
import dev.berth.api.EnergyAccount;
import dev.berth.api.MlPhase;
import dev.berth.api.PodUsage;
import java.util.List;
import java.util.Map;
import java.util.Optional;

/**
 * The books at one moment.
 *
 * @param cards by UUID
 */
public record Usage(Map<String, CardUsage> cards, List<PodUsage> pods, List<EnergyAccount> accounts) {
    public record CardUsage(
            Optional<MlPhase> phase, double joules, Map<String, Double> phaseSeconds, CardEnergy energy) {}
}
